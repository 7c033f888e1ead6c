// Ctrl-C as an error, so that on the way out destructors end adapters and remove files.

#ifndef NBITS_BASE_INTERRUPT_H_
#define NBITS_BASE_INTERRUPT_H_

#include "base/result.h"

namespace nbits {

// From now on the first SIGINT, SIGTERM, SIGHUP or SIGQUIT is only recorded. A second one ends the
// program.
void CatchInterrupts();

// Fails once a signal has been recorded.
Status CheckInterrupt();

// Ends the program by the recorded signal, if there is one.
void RaiseInterrupt();

}  // namespace nbits

#endif  // NBITS_BASE_INTERRUPT_H_
