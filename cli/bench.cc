#include "bench/bench.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <set>

#include "bench/c_interface.h"
#include "bench/grid.h"
#include "bench/summary.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/table.h"
#include "optimized/thread_pool.h"

namespace nbits::cli {
namespace {

// A slow peer needs minutes for a vocabulary-sized product.
constexpr double kTimeout = 900;

bench::Peer MakePeer(const bench::Setup& setup, const RuntimeChoice& choice, optimized::Isa isa) {
  return {setup, [=](int threads) -> Result<std::unique_ptr<conformance::TimedRuntime>> {
            if (choice.name == bench::kCInterface)
              return bench::StartCInterface(threads, std::string(isa.name()));
            const RuntimeChoice with_threads = choice.With("threads", std::to_string(threads));
            if (!choice.kernel.empty()) return with_threads.MakeKernel(kTimeout);
            return with_threads.MakeAdapter(kTimeout);
          }};
}

std::vector<bench::Peer> Peers(const BenchArguments& arguments, optimized::Isa isa) {
  std::set<std::string> names(std::from_range, arguments.runtimes);
  if (arguments.four_peers) {
    for (const std::string_view name : bench::kFourPeers) names.emplace(name);
  }
  std::vector<bench::Peer> peers;
  for (const std::string& name : names) {
    for (const bench::Setup& setup : bench::SetupsOf(name)) {
      peers.push_back(MakePeer(
          setup, {.name = name, .python = arguments.python, .options = setup.options}, isa));
    }
  }
  for (const std::string& command : arguments.adapters)
    peers.push_back(MakePeer({command}, {.adapter = command}, isa));
  for (const std::string& library : arguments.kernels) {
    peers.push_back(
        MakePeer({library}, {.kernel = library, .kernel_host = arguments.kernel_host}, isa));
  }
  return peers;
}

// Returns the points in order of threads, so that each peer starts only once for each count.
Result<std::vector<bench::Point>> Points(const BenchArguments& arguments) {
  std::vector<bench::Point> points = bench::RandomPoints(arguments.random_shapes, arguments.seed);
  for (const std::string& shape : arguments.shapes)
    points.append_range(NBITS_TRY(bench::PointsOfShape(shape)));
  if (points.empty() && arguments.ids.empty()) points = bench::Grid(arguments.quick);
  const std::vector<int> one_and_all = {1, optimized::AvailableThreads()};
  points = bench::OnThreads(points, arguments.threads.empty() ? one_and_all : arguments.threads);
  for (const std::string& id : arguments.ids) points.push_back(NBITS_TRY(bench::Point::Parse(id)));
  std::ranges::stable_sort(points, {}, &bench::Point::threads);

  std::erase_if(points, [&](const auto& point) { return !point.Matches(arguments.filter); });
  if (points.empty())
    return Fail("--filter '{}' matches no point, expected a class or a pattern such as '*-m1-*'",
                arguments.filter);
  return points;
}

}  // namespace

std::vector<std::string> BenchRuntimeNames() {
  std::vector<std::string> names = PeerNames(/*for_timing=*/true);
  names.emplace_back(bench::kCInterface);
  return names;
}

Result<int> Bench(const BenchArguments& arguments) {
  NBITS_TRY(CheckOutputs({arguments.json},
                         {.files = {arguments.kernels.begin(), arguments.kernels.end()}}));
  // Peers get huge pages, as our weights do. They also load several times faster with them.
  setenv("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1", /*replace=*/0);
  const std::vector<bench::Point> points = NBITS_TRY(Points(arguments));
  const auto isa = arguments.isa.empty() ? optimized::Isa::Best()
                                         : NBITS_TRY(optimized::Isa::Named(arguments.isa));

  std::cout << bench::PointHeading();
  const bench::Results results = NBITS_TRY(
      bench::Measure(points, Peers(arguments, isa), isa, [](const bench::PointResult& result) {
        std::cout << bench::PointLine(result) << std::flush;
      }));
  for (const Table& table : bench::Tables(results)) std::cout << "\n" << Layout(table);
  std::cout << "\n" << bench::Circumstances(results);
  if (!arguments.json.empty()) NBITS_TRY(WriteFile(arguments.json, bench::ToJson(results)));
  return 0;
}

}  // namespace nbits::cli
