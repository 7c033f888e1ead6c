// Turns a kernel's access to a guard, or its write to an input, into a reply that names the array.

#ifndef NBITS_BINDINGS_KERNEL_HOST_FAULTS_H_
#define NBITS_BINDINGS_KERNEL_HOST_FAULTS_H_

#include "node.h"

// Installs the signal handler. A fault anywhere else goes to the handler that was there before.
void faults_catch();

// Names the node whose function is running, or none if `n` is null.
void faults_watch(const node* n);

#endif  // NBITS_BINDINGS_KERNEL_HOST_FAULTS_H_
