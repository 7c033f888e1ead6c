// What a runtime's maintainer needs in order to see a failure without nbits: a script that shows
// it, and the text of a bug report. Both lie in the directory of the case.

#ifndef NBITS_CONFORMANCE_REPORTS_REPRODUCER_H_
#define NBITS_CONFORMANCE_REPORTS_REPRODUCER_H_

#include <map>
#include <optional>
#include <string>

#include "base/file.h"
#include "conformance/run/runner.h"

namespace nbits::conformance {

inline constexpr std::string_view kReproducerName = "reproduce.py";
inline constexpr std::string_view kBugReportName = "bug.md";

// A driver is the part of the script that calls one runtime.
struct Driver {
  Path templates;    // This directory has script.py.in, and a file for each driver.
  std::string name;  // This is the name of the driver's file, without ".py.in".
  std::map<std::string, std::string> settings;  // The driver reads these from SETTINGS.
  double timeout_seconds = 60;
};

struct Reproducer {
  RuntimeInfo runtime;
  Profile profile = Profile::kStrict;
  std::optional<Driver> driver;  // If a script cannot call the runtime, none is written.

  // Adds the script and the bug report to a case that has been written to `case_directory`.
  // `cause` is what the diagnosis found, and may be empty.
  Status Write(const CaseResult& result, const Case& c, std::string_view cause,
               const Path& case_directory) const;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_REPRODUCER_H_
