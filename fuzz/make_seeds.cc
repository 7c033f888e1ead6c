// Writes fuzz/seeds from the case generator, and fails unless they break every rule of the
// validator.
//
//   tools/bazel run //fuzz:make_seeds

#include <onnx/defs/parser.h>

#include <set>

#include "conformance/case/case_files.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/suites.h"
#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/reports/json_report.h"
#include "conformance/run/own.h"
#include "fuzz/edited_node.h"
#include "fuzz/target.h"
#include "graph/encoded.pb.h"
#include "graph/model_file.h"
#include "graph/tensor_proto.h"

namespace nbits::fuzz {
namespace {

using conformance::Case;
using conformance::MatMulRecipe;

constexpr int kExtensionField = 1000;

void Save(std::string_view target, std::string_view name, std::string_view bytes) {
  Require(WriteFile(Path("fuzz/seeds") / target / name, bytes));
}

Case Make(const conformance::Recipe& recipe) { return Require(EntryOf(recipe, "").make()); }

onnx::ModelProto ProtoOf(const Case& c) {
  onnx::ModelProto proto;
  Require(proto.ParseFromString(Require(graph::SerializeModel(c.model))));
  return proto;
}

// The first random edits that break each rule. Only a caller can break the one on the output
// buffer, and the target does so for every valid node.
void SaveNodes() {
  Random random(1);
  std::set<std::string_view> seen = {Name(Rule::kOutputBuffer)};
  for (int attempt = 0; seen.size() < kRuleCount + 1; ++attempt) {
    Require(attempt < 3'000'000, "some rule is out of the edits' reach");
    const std::vector<uint8_t> input = random.Noise(random.Between(6, 20));
    const EditedNode edited(input, /*mostly_values=*/false);
    const auto rule_of = [](const auto& result) { return result ? "valid" : result.error().rule; };
    const auto rule =
        edited.is_matmul ? rule_of(CheckMatMul(edited.node)) : rule_of(CheckGather(edited.node));
    if (seen.insert(rule).second) Save("validator", rule, MappedFile{input}.text());
  }
  for (int i = 0; i < 32; ++i) {
    const std::vector<uint8_t> input = random.Noise(4 + i);
    Save("differential", Format("random-{}", i), MappedFile{input}.text());
  }
}

void MoveOut(onnx::TensorProto& tensor) {
  for (const auto& [key, value] : {std::pair<std::string, std::string>("location", "data"),
                                   {"offset", "3"},
                                   {"length", std::to_string(tensor.raw_data().size())}}) {
    tensor.add_external_data()->set_key(key);
    tensor.mutable_external_data()->rbegin()->set_value(value);
  }
  tensor.clear_raw_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
}

void SaveFiles(const Case& c) {
  onnx::ModelProto proto = ProtoOf(c);
  onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer(1);
  for (const std::string place : {"", "-external"}) {
    if (!place.empty()) MoveOut(tensor);
    Save("files", c.info.id + place, proto.SerializeAsString());
    Save("files", c.info.id + place + "-scales", tensor.SerializeAsString());
  }
  Save("passes", c.info.id, ProtoOf(c).SerializeAsString());
}

// As written, and in the direct form with its type in the catalogue, beside a type that nests it.
void SaveEncoded(const Case& c) {
  onnx::ModelProto proto = ProtoOf(c);
  Save("encoded", c.info.id, proto.SerializeAsString());

  auto& entry = *proto.mutable_graph()->mutable_unknown_fields()->mutable_field(0);
  wire::ExtendedInitializerProto wrapper;
  Require(wrapper.ParseFromString(entry.length_delimited()));
  wire::StructTypeProto type = wrapper.encoded_value().struct_type();
  type.set_type_id(1);
  wire::StructTypeProto reference;
  reference.set_type_ref(1);
  *wrapper.mutable_encoded_value()->mutable_struct_type() = reference;
  entry.set_length_delimited(wrapper.encoded_value().SerializeAsString());

  onnx::ValueInfoProto& input = *proto.mutable_graph()->add_input();
  input.set_name("B");
  input.mutable_type()->mutable_unknown_fields()->AddLengthDelimited(
      kExtensionField, std::string_view(reference.SerializeAsString()));
  wire::StructTypeProto array;
  array.set_type_id(2);
  array.mutable_array()->set_element_type(input.type().SerializeAsString());
  for (const auto* each : {&type, &array}) {
    proto.mutable_unknown_fields()->AddLengthDelimited(kExtensionField,
                                                       std::string_view(each->SerializeAsString()));
  }
  Save("encoded", c.info.id + "-by-reference", proto.SerializeAsString());
}

// What the generator has no need of: the other operators, typed fields and a subgraph.
void SaveGraph() {
  onnx::ModelProto proto;
  Require(onnx::OnnxParser::Parse(proto, R"(
      <ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
      g (float[m, 3] A, bool c) => (float[m, 2] Y, float[m, 2] Z)
      <uint8[16] flat = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, float[2] S = {1, 2},
       double[1] d = {1}, uint64[1] u = {1}, int64[1] i = {1}> {
        shape = Constant<value_ints = [2, 1, -1]>()
        bias = Constant<value_floats = [1.0, 2.0]>()
        one = Constant<value_int = 1>()
        half = Constant<value_float = 0.5>()
        zero = Constant<value = float[1] {0}>()
        B = Reshape(flat, shape)
        T = Identity(S)
        P = com.microsoft.MatMulNBits<K = 3, N = 2, block_size = 16>(A, B, T)
        Y = Add(P, bias)
        Z = If(c) <then_branch = t () => (R) { R = Add(Y, half) }, else_branch = e () => (R) {
          Q = com.microsoft.MatMulNBits<K = 3, N = 2, block_size = 16>(A, B, S)
          R = Add(bias, Q) }>
      })")
              .IsOK());
  for (const char* target : {"files", "passes"}) Save(target, "graph", proto.SerializeAsString());
}

void SaveTexts() {
  conformance::Suite suite = Require(conformance::Select(
      GeneratedSuite(conformance::SuiteName::kFull), {"matmul-malformed-one-input"}, true));
  std::ranges::reverse(suite);  // The twin goes last.
  Require(conformance::WriteManifest(std::array{suite[0].info, suite[1].info}, "fuzz/seeds/text"));

  // A runtime that is wrong about one element, since the expectation has been changed.
  suite[1].make = [make = suite[1].make]() -> Result<Case> {
    Case c = NBITS_TRY(make());
    Tensor& y = c.data_sets[0].expected[0].output.tensor;
    y = Tensor::Of(y.type, y.dims, std::vector<float>(y.size()));
    return c;
  };
  const auto reference = [] { return conformance::OwnRuntime::Create("reference", {}); };
  const conformance::Assessment assessment(Require(RunSuite(suite, {}, reference, {})), "seed");
  Save("text", "report.json", JsonReport(assessment));
  Save("text", "list",
       assessment.known.Updated(assessment.report, assessment.findings) +
           "gather-* wrong|crashed varies\n");
  Save("text", "ok",
       R"({"status": "ok", "name": "a", "version": "1", "settings": {"b": 2}, "seconds": [0.5]})");
  Save("text", "refused", R"({"status": "refused", "message": "why"})");
}

void SaveAll() {
  SaveNodes();
  SaveFiles(Make(conformance::GatherRecipe{.table = {2, 32}, .zero_points = true}));
  for (const ZeroPoints form : {ZeroPoints::kAbsent, ZeroPoints::kPacked, ZeroPoints::kFloating}) {
    MatMulRecipe r = {.rows = {1}, .bias = form == ZeroPoints::kPacked};
    r.format.K = 37;
    r.format.N = 2;
    r.format.zero_points = form;
    if (form == ZeroPoints::kFloating) r.format.type = ElementType::kFloat16;
    SaveFiles(Make(r));
    r.format.encoded = true;
    SaveEncoded(Make(r));
    r.format.bits = 3;
    SaveEncoded(Make(r));
  }
  for (const char* id : {"gather-f32-b4-bs16-t3x19-i64-x2-uint4-zp-inrange",
                         "matmul-f32-b4-bs16-l0-m1-k37-n2-zp-shuffled-exact",
                         "matmul-f32-b4-bs16-l0-m1-k37-n3-zp-dqint4-exact"}) {
    SaveFiles(Make(Require(conformance::ParseId(id))));
  }
  SaveGraph();
  SaveTexts();
}

}  // namespace
}  // namespace nbits::fuzz

int main() {  // NOLINT(bugprone-exception-escape)
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  nbits::fuzz::Require(workspace != nullptr, "expected to be started by `bazel run`");
  std::filesystem::current_path(workspace);
  nbits::fuzz::SaveAll();
}
