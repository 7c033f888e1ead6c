#include "bench/bench.h"

#include <cstdlib>
#include <iostream>

#include "bench/summary.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/table.h"

namespace nbits::cli {
namespace {

// A slow peer needs minutes for a vocabulary-sized product.
constexpr double kTimeout = 900;

bench::Peer MakePeer(std::string label, bench::Accuracy accuracy, const RuntimeChoice& choice) {
  return {std::move(label), accuracy, choice.RunsOurKernels(),
          [choice](int threads) -> Result<std::unique_ptr<conformance::TimedRuntime>> {
            RuntimeChoice with_threads = choice;
            with_threads.options.push_back(Format("threads={}", threads));
            if (!choice.kernel.empty()) return with_threads.MakeKernel(kTimeout);
            return with_threads.MakeAdapter(kTimeout);
          }};
}

std::vector<bench::Peer> Peers(const BenchArguments& arguments) {
  using enum bench::Accuracy;
  std::vector<bench::Peer> peers;
  for (const std::string& name : arguments.runtimes) {
    const auto with = [&](std::vector<std::string> options) {
      return RuntimeChoice{.name = name, .python = arguments.python, .options = std::move(options)};
    };
    peers.push_back(MakePeer(name, kStrict, with({})));
    if (name != "openvino") continue;
    // It ignores accuracy_level, and has these settings in its place.
    peers.push_back(
        MakePeer("openvino-quantizing", kCoarse, with({"DYNAMIC_QUANTIZATION_GROUP_SIZE=32"})));
    peers.push_back(
        MakePeer("openvino-default", kCoarse,
                 with({"INFERENCE_PRECISION_HINT=", "DYNAMIC_QUANTIZATION_GROUP_SIZE="})));
  }
  for (const std::string& command : arguments.adapters)
    peers.push_back(MakePeer(command, kStrict, {.adapter = command}));
  for (const std::string& library : arguments.kernels) {
    peers.push_back(
        MakePeer(library, kStrict, {.kernel = library, .kernel_host = arguments.kernel_host}));
  }
  return peers;
}

}  // namespace

Result<int> Bench(const BenchArguments& arguments) {
  NBITS_TRY(CheckOutputs({arguments.json},
                         {.files = {arguments.kernels.begin(), arguments.kernels.end()}}));
  // Peers get huge pages, as our weights do. They also load several times faster with them.
  setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", /*replace=*/0);
  const int threads = optimized::AvailableThreads();
  std::vector<bench::Point> points =
      arguments.random_shapes > 0
          ? bench::RandomPoints(arguments.random_shapes, arguments.seed, threads)
          : bench::Grid(arguments.quick, threads);
  std::erase_if(points, [&](const bench::Point& point) {
    return !conformance::Matches(arguments.filter, point.Id()) && point.Class() != arguments.filter;
  });
  if (points.empty())
    return Fail("--filter '{}' matches no point, expected a class or a pattern such as '*-m1-*'",
                arguments.filter);
  const auto isa = arguments.isa.empty() ? optimized::Isa::Best()
                                         : NBITS_TRY(optimized::Isa::Named(arguments.isa));

  std::cout << bench::PointHeading();
  const bench::Results results =
      NBITS_TRY(bench::Measure(points, Peers(arguments), isa, [](const bench::PointResult& result) {
        std::cout << bench::PointLine(result) << std::flush;
      }));
  std::cout << "\n" << Layout(bench::ClassTable(results)) << "\n" << bench::Circumstances(results);
  if (!arguments.json.empty()) NBITS_TRY(WriteFile(arguments.json, bench::ToJson(results)));
  return 0;
}

}  // namespace nbits::cli
