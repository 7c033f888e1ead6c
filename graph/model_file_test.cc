#include <fcntl.h>
#include <unistd.h>

#include "graph/encoded.pb.h"
#include "graph/testing.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"

namespace nbits::graph {
namespace {

namespace fs = std::filesystem;
using enum ElementType;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kLayer = "(float[16] A) => (float[2] Y) <WEIGHTS> { Y = MATMUL(A, B, S) }";

Result<std::vector<float>> RunFile(const onnx::ModelProto& proto, const Path& path) {
  NBITS_TRY(WriteFile(path, proto.SerializeAsString()));
  return Evaluate(NBITS_TRY(ReadModel(path)), {{"A", Ones({16})}});
}

TEST(ExternalData, IsMappedAtAnyOffset) {
  onnx::ModelProto proto = FromText(kLayer);
  MoveOut(*proto.mutable_graph()->mutable_initializer(0), TestDirectory() / "poids é/b",
          "poids é/b", 3);
  EXPECT_THAT(Must(RunFile(proto, TestDirectory() / "m.onnx")), ElementsAre(16, -64));
}

TEST(ExternalData, WithALengthOfZeroHasTheSizeOfItsShape) {
  onnx::ModelProto proto = FromText(kLayer);
  onnx::TensorProto& b = *proto.mutable_graph()->mutable_initializer(0);
  MoveOut(b, TestDirectory() / "b", "b", 3);
  b.add_external_data()->set_key("length");
  b.mutable_external_data(2)->set_value("0");
  EXPECT_THAT(Must(RunFile(proto, TestDirectory() / "m.onnx")), ElementsAre(16, -64));
}

TEST(ExternalData, MayLieBeyond4GB) {
  const Path sparse = TestDirectory() / "huge";
  onnx::ModelProto proto = FromText(kLayer);
  onnx::TensorProto& b = *proto.mutable_graph()->mutable_initializer(0);
  MoveOut(b, sparse, "huge");
  const std::string codes(Must(MapFile(sparse)).text());
  const int64_t offset = int64_t{5} << 30;
  const int file = open(sparse.c_str(), O_WRONLY | O_TRUNC);
  ASSERT_EQ(pwrite(file, codes.data(), codes.size(), offset), 16);
  close(file);
  b.mutable_external_data(1)->set_value(std::to_string(offset));
  EXPECT_THAT(Must(RunFile(proto, TestDirectory() / "m.onnx")), ElementsAre(16, -64));
  fs::remove(sparse);
}

TEST(ExternalData, FollowsTheLinksOfAHuggingFaceCache) {
  const Path root = TestDirectory();
  onnx::ModelProto proto = FromText(kLayer);
  MoveOut(*proto.mutable_graph()->mutable_initializer(0), root / "blobs/2222", "model.onnx_data");
  Must(WriteFile(root / "blobs/1111", proto.SerializeAsString()));
  fs::create_directories(root / "snapshots/main");
  fs::create_symlink("../../blobs/1111", root / "snapshots/main/model.onnx");
  fs::create_symlink("../../blobs/2222", root / "snapshots/main/model.onnx_data");
  const Model model = Must(ReadModel(root / "snapshots/main/model.onnx"));
  EXPECT_THAT(Must(Evaluate(model, {{"A", Ones({16})}})), ElementsAre(16, -64));
}

TEST(ExternalData, MustStayUnderTheModelsDirectoryAndWithinItsFile) {
  const Path root = TestDirectory();
  const auto complaint = [&](const std::string& location, const std::string& offset) {
    onnx::ModelProto proto = FromText(kLayer);
    onnx::TensorProto& b = *proto.mutable_graph()->mutable_initializer(0);
    MoveOut(b, root / "model-private/b", location);
    b.mutable_external_data(1)->set_value(offset);
    return Complaint(RunFile(proto, root / "model/m.onnx"));
  };
  EXPECT_THAT(complaint("../model-private/b", "0"), HasSubstr("expected one under"));
  EXPECT_THAT(complaint(root / "model-private/b", "0"), HasSubstr("expected a relative path"));
  fs::create_symlink("../model-private/b", root / "model/link");
  EXPECT_THAT(complaint("link", "0"), HasSubstr("expected one under"));
  EXPECT_THAT(complaint("absent", "0"), HasSubstr("cannot read external data"));
  fs::copy_file(root / "model-private/b", root / "model/b");
  EXPECT_THAT(complaint("b", "1"), HasSubstr("holds 16 bytes, expected 16 from offset 1"));
  EXPECT_THAT(complaint("b", "-1"), HasSubstr("offset is '-1'"));
}

// Runs the layer with sparse scales. The arguments are tensors in ONNX's text syntax.
Result<std::vector<float>> RunWithSparseScales(const std::string& values,
                                               const std::string& indices,
                                               const Dims& dims = {2, 1}) {
  onnx::ModelProto proto = FromText(kLayer);
  proto.mutable_graph()->mutable_initializer()->RemoveLast();
  onnx::SparseTensorProto& sparse = *proto.mutable_graph()->add_sparse_initializer();
  EXPECT_TRUE(onnx::OnnxParser::Parse(*sparse.mutable_values(), values.c_str()).IsOK());
  EXPECT_TRUE(onnx::OnnxParser::Parse(*sparse.mutable_indices(), indices.c_str()).IsOK());
  sparse.mutable_values()->set_name("S");
  sparse.mutable_dims()->Assign(dims.begin(), dims.end());
  return Evaluate(NBITS_TRY(Decode(proto, Types::kInferred)), {{"A", Ones({16})}});
}

TEST(SparseInitializer, HasFlatIndicesOrCoordinates) {
  for (const char* indices :
       {"int64[1] {1}", "int32[1] {1}", "int8[1] {1}", "int16[1, 2] {1, 0}"}) {
    EXPECT_THAT(Must(RunWithSparseScales("float[1] {3}", indices)), ElementsAre(0, -96));
  }
  EXPECT_THAT(Must(RunWithSparseScales("float[2] {3, 1}", "int64[2, 2] {0, 0, 1, 0}")),
              ElementsAre(48, -32));
  EXPECT_THAT(Must(RunWithSparseScales("float[0] {}", "int64[0] {}")), ElementsAre(0, 0));
}

TEST(SparseInitializer, IsRefusedIfItIsInconsistentOrHuge) {
  const auto complaint = [](const char* indices, const Dims& dims = {2, 1}) {
    return Complaint(RunWithSparseScales("float[1] {3}", indices, dims));
  };
  EXPECT_THAT(complaint("int64[1] {2}"),
              HasSubstr("'S': value 0 has the index 2, expected 0 to 1"));
  EXPECT_THAT(complaint("int64[1] {-1}"), HasSubstr("the index -1"));
  EXPECT_THAT(complaint("int64[1, 2] {0, 1}"), HasSubstr("the index 1, expected 0 to 0"));
  EXPECT_THAT(complaint("int64[2] {0, 1}"), HasSubstr("shape [2], expected [1] or [1, 2]"));
  EXPECT_THAT(complaint("int64[1] {0, 1}"), HasSubstr("indices holds 16 bytes"));
  EXPECT_THAT(complaint("float[1] {0}"), HasSubstr("type FLOAT, expected a signed integer"));
  EXPECT_THAT(complaint("int64[1] {0}", {1 << 20, 1 << 20}), HasSubstr("less than 2 GB"));
}

TEST(ReadModel, SortsNodesAlsoByWhatTheirSubgraphsRead) {
  const auto proto = FromText(R"((float[16] A) => (float[2] Y) <WEIGHTS, bool c = {1}> {
      Y = If(c) <then_branch = a() => (float[2] t) { t = Add(u, P) u = Relu(P) },
                 else_branch = b() => (float[2] Q) {}>
      Q = Relu(P)
      P = MATMUL(R, B, S)
      R = Relu(A) })");
  const Model model = Must(Decode(proto, Types::kInferred));
  std::string order;
  for (const GraphNode& node : model.graph.nodes) order += node.Label();
  EXPECT_EQ(order, "RPQY");
  EXPECT_THAT(Must(Evaluate(model, {{"A", Ones({16})}})), ElementsAre(32, -64));
}

TEST(ReadModel, KeepsASortedGraphWhoseSubgraphReusesALaterName) {
  const auto proto = FromText(R"((float[2] A, bool c) => (float[2] Y) {
      X = If(c) <then_branch = a() => (float[2] Y) { Y = Relu(A) },
                 else_branch = b() => (float[2] e) { e = Relu(A) }>
      Y = Relu(X) })");
  EXPECT_EQ(Must(Decode(proto)).graph.nodes[0].op_type, "If");
}

TEST(ReadModel, LeavesACycleToBeRefusedByWhatRunsIt) {
  const auto proto = FromText("(float[2] A) => (float[2] Y) { X = Add(A, Y) Y = Relu(X) }");
  EXPECT_THAT(Complaint(Evaluate(Must(Decode(proto)), {{"A", Ones({2})}})),
              HasSubstr("is not defined"));
}

TEST(ReadTensor, ConvertsTypedFields) {
  onnx::TensorProto proto;
  proto.set_data_type(onnx::TensorProto::FLOAT16);
  proto.add_dims(2);
  proto.add_int32_data(0x3c00);
  proto.add_int32_data(0xc000);
  const Path path = TestDirectory() / "t.pb";
  Must(WriteFile(path, proto.SerializeAsString()));
  EXPECT_THAT(reference::LoadFloats(kFloat16, Must(ReadTensor(path)).tensor.bytes),
              ElementsAre(1, -2));
  proto.set_dims(0, 3);
  Must(WriteFile(path, proto.SerializeAsString()));
  EXPECT_THAT(Complaint(ReadTensor(path)), HasSubstr("t.pb: the tensor holds 4 bytes, expected 6"));
}

TEST(ReadModel, SaysWhatItFoundInstead) {
  const Path path = TestDirectory() / "m.onnx";
  const auto complaint = [&](std::string_view content) {
    Must(WriteFile(path, content));
    return Complaint(ReadModel(path));
  };
  EXPECT_THAT(Complaint(ReadModel(path)), HasSubstr("No such file"));
  EXPECT_THAT(Complaint(ReadModel(path.parent_path())), HasSubstr("is a directory"));
  EXPECT_THAT(complaint(""), HasSubstr("m.onnx: found no graph"));
  EXPECT_THAT(complaint(FromText(kLayer).SerializeAsString().substr(0, 60)),
              HasSubstr("cut short"));
  EXPECT_THAT(complaint("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
              HasSubstr("Git LFS"));
}

TEST(WriteModel, PutsLargeInitializersIntoExternalData) {
  const Tensor big = Uint8s({64 << 20}, std::vector<uint8_t>(64 << 20, 7));
  const Path path = TestDirectory() / "m.onnx";
  Must(WriteModel({{.initializers = {Value::Constant("big", big)}}}, path));
  EXPECT_LT(fs::file_size(path), 1000);
  EXPECT_TRUE(std::ranges::equal(Must(Must(ReadModel(path)).graph.initializers[0].load()).bytes,
                                 big.bytes));
}

// Encoded values: INT4, K = 5 and N = 2 in FLOAT16, named B.

std::string ExampleMessage() {
  const std::vector<uint8_t> bytes = FromHex(R"(
      12 7e 12 4b 0a 16 0a 0a 70 61 72 61 6d 65 74 65 72 73 22 08 08 02 10 07 3a 02 04 10
      0a 17 0a 01 42 12 12 0a 10 08 02 12 0c 0a 02 08 02 0a 02 08 01 0a 02 08 08
      0a 18 0a 06 73 63 61 6c 65 73 12 0e 0a 0c 08 0a 12 08 0a 02 08 02 0a 02 08 01
      3a 2f 6f 6e 6e 78 5f 6c 69 67 68 74 2e 71 75 61 6e 74 69 7a 61 74 69 6f 6e 2e
      76 31 2f 6f 72 74 5f 6d 61 74 6d 75 6c 6e 62 69 74 73 5f 69 6e 74 34
      1a 0e 0a 0c 08 0a 12 08 0a 02 08 05 0a 02 08 02
      22 14 21 43 0f 00 00 00 00 00 98 07 0c 00 00 00 00 00 00 38 00 40 3a 01 42)");
  return {bytes.begin(), bytes.end()};
}

wire::EncodedValueProto Example() {
  wire::EncodedValueProto value;
  EXPECT_TRUE(value.ParseFromString(ExampleMessage()));
  return value;
}

std::string Wrapped(const wire::EncodedValueProto& value) {
  wire::ExtendedInitializerProto wrapper;
  *wrapper.mutable_encoded_value() = value;
  return wrapper.SerializeAsString();
}

// The result in words: Y for A = [1, ..., 5], or the error.
std::string RunEncoded(const std::vector<std::string>& entries,
                       const std::vector<wire::StructTypeProto>& types = {}) {
  onnx::ModelProto proto = FromText(
      "(float16[5] A) => (float16[2] Y) { Y = com.microsoft.MatMulNBits<K = 5, N = 2, block_size = "
      "16>(A, B) }");
  for (const std::string& entry : entries)
    proto.mutable_graph()->mutable_unknown_fields()->AddLengthDelimited(1000, entry);
  for (const auto& type : types)
    proto.mutable_unknown_fields()->AddLengthDelimited(1000,
                                                       std::string_view(type.SerializeAsString()));
  const auto model = Decode(proto);
  if (!model) return Complaint(model);
  const double counting[] = {1, 2, 3, 4, 5};
  ReferenceBackend backend;
  const auto y =
      Session(*model, backend).Run({{{"A", reference::FloatTensor(kFloat16, {5}, counting)}}});
  return y ? testing::PrintToString(reference::LoadFloats(kFloat16, (*y)[0].tensor.bytes))
           : Complaint(y);
}

constexpr const char* kExampleY = "{ -7.5, -26 }";

TEST(Encoded, TheWriterGivesThe169ByteMessageInTheWrappedForm) {
  const std::string payload = Example().raw_data();
  EncodedValue value = DeclareEncoded({.K = 5, .N = 2, .block_size = 16, .type = kFloat16});
  value.payload = AsBytes(payload);
  ASSERT_EQ(ExampleMessage().size(), 169);
  EXPECT_TRUE(Must(SerializeModel({{.initializers = {{"B", Operand::Of(value)}}}}))
                  .contains("\xc2\x3e\xac\x01\x0a\xa9\x01" + ExampleMessage()));
}

TEST(Encoded, BothFormsOfTheGraphFieldAreReadAndPagedCachesSkipped) {
  wire::ExtendedInitializerProto cache;
  cache.set_paged_cache("");
  EXPECT_EQ(RunEncoded({ExampleMessage()}), kExampleY);
  EXPECT_EQ(RunEncoded({cache.SerializeAsString(), Wrapped(Example())}), kExampleY);
  EXPECT_THAT(RunEncoded({ExampleMessage(), Wrapped(Example())}), HasSubstr("a name of its own"));
  EXPECT_THAT(RunEncoded({"\xff"}), HasSubstr("expected an encoded value"));
}

TEST(Encoded, TypesMayComeFromTheCatalogue) {
  wire::EncodedValueProto value = Example();
  wire::StructTypeProto type = value.struct_type();
  type.set_type_id(9);
  value.clear_struct_type();
  value.mutable_struct_type()->set_type_ref(9);
  EXPECT_EQ(RunEncoded({Wrapped(value)}, {type}), kExampleY);
  EXPECT_THAT(RunEncoded({Wrapped(value)}), HasSubstr("type_ref is 9"));
  EXPECT_THAT(RunEncoded({Wrapped(value)}, {type, type}), HasSubstr("expected a unique one"));

  onnx::TypeProto member;
  member.mutable_unknown_fields()->AddLengthDelimited(
      1000, std::string_view(value.struct_type().SerializeAsString()));
  type.mutable_array()->set_element_type(member.SerializeAsString());
  EXPECT_THAT(RunEncoded({Wrapped(value)}, {type}), HasSubstr("cycle"));
}

TEST(Encoded, WhatOnlyAMessageCanGetWrongIsRefused) {
  const auto complaint = [](const auto& edit) {
    wire::EncodedValueProto value = Example();
    onnx::TensorProto parameters;
    auto& field = *value.mutable_struct_type()->mutable_structure()->mutable_field(0);
    EXPECT_TRUE(parameters.ParseFromString(field.constant()));
    edit(*value.mutable_struct_type(), parameters);
    field.set_constant(parameters.SerializeAsString());
    return RunEncoded({Wrapped(value)});
  };
  EXPECT_THAT(complaint([](auto& type, auto&) { type.set_decoder(""); }),
              HasSubstr("[encoded-extras]"));
  EXPECT_THAT(complaint([](auto& type, auto&) { type.add_metadata_props(""); }),
              HasSubstr("[encoded-extras]"));
  EXPECT_THAT(complaint([](auto&, auto& constant) { constant.set_name("p"); }),
              HasSubstr("[encoded-extras]"));
  EXPECT_THAT(complaint([](auto&, auto& constant) {
                constant.set_raw_data(constant.int64_data().data(), 16);
                constant.clear_int64_data();
              }),
              HasSubstr("[encoded-parameters]"));
}

}  // namespace
}  // namespace nbits::graph
