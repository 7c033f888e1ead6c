#include <iostream>

#include "cli/commands.h"
#include "cli/environment.h"

namespace nbits::cli {

Result<int> Prefix(const PrefixArguments&) {
  const Path prefix = InstallationPrefix();
  if (!Exists(prefix / "include/nbits.h")) {
    return Fail("found no include/nbits.h in {}, expected an installed nbits", prefix.string());
  }
  std::cout << prefix.string() << "\n";
  return 0;
}

}  // namespace nbits::cli
