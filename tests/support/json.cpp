#include "tests/support/json.hpp"

#include <stdexcept>

#include <nlohmann/json.hpp>

#include "tests/support/run.hpp"

namespace pmuprof::test {

struct JsonValue::Node {
  std::shared_ptr<const nlohmann::json> document;
  const nlohmann::json* json = nullptr;

  [[nodiscard]] JsonValue part(const nlohmann::json& inner) const {
    return JsonValue({document, &inner});
  }

  void expect(bool holds, std::string_view what) const {
    constexpr std::size_t kShown = 3000;
    if (holds) return;
    throw std::runtime_error("expected " + std::string(what) + " in " +
                             json->dump().substr(0, kShown));
  }
};

JsonValue::JsonValue(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

JsonValue JsonValue::operator[](std::string_view key) const {
  node_->expect(has(key), "the field " + std::string(key));
  return node_->part(node_->json->at(std::string(key)));
}

JsonValue JsonValue::operator[](std::size_t index) const {
  node_->expect(node_->json->is_array() && index < size(), "item " + std::to_string(index));
  return node_->part(node_->json->at(index));
}

bool JsonValue::has(std::string_view key) const { return node_->json->contains(std::string(key)); }
bool JsonValue::is_null() const { return node_->json->is_null(); }
bool JsonValue::boolean() const { return node_->json->get<bool>(); }
double JsonValue::number() const { return node_->json->get<double>(); }
std::string JsonValue::text() const { return node_->json->get<std::string>(); }
std::size_t JsonValue::size() const { return node_->json->size(); }
std::string JsonValue::dump() const { return node_->json->dump(); }

std::uint64_t JsonValue::integer() const {
  node_->expect(node_->json->is_number_unsigned(), "a whole number");
  return node_->json->get<std::uint64_t>();
}

std::vector<JsonValue> JsonValue::items() const {
  node_->expect(node_->json->is_array(), "an array");
  std::vector<JsonValue> all;
  for (const nlohmann::json& item : *node_->json) all.push_back(node_->part(item));
  return all;
}

std::vector<std::string> JsonValue::keys() const {
  std::vector<std::string> all;
  for (const auto& field : node_->json->items()) all.push_back(field.key());
  return all;
}

std::vector<JsonValue> JsonValue::where(std::string_view key, std::string_view value) const {
  std::vector<JsonValue> found = items();
  std::erase_if(found, [&](const JsonValue& item) {
    return !item.has(key) || *item[key].node_->json != std::string(value);
  });
  return found;
}

JsonValue JsonValue::find(std::string_view key, std::string_view value) const {
  const std::vector<JsonValue> found = where(key, value);
  node_->expect(!found.empty(), std::string(key) + " = " + std::string(value));
  return found.front();
}

bool JsonValue::warns(std::string_view code) const {
  return !(*this)["warnings"].where("code", code).empty();
}

JsonValue parse_json(std::string_view text) {
  const auto document = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text));
  return JsonValue({document, document.get()});
}

JsonValue report_json(const std::string& path, const std::vector<std::string>& extra) {
  std::vector<std::string> arguments = {"report", "-i", path, "--format", "json"};
  arguments.insert(arguments.end(), extra.begin(), extra.end());
  const Outcome outcome = pmuprof(arguments);
  if (outcome.code != 0) throw std::runtime_error("pmuprof report failed: " + outcome.err);
  return parse_json(outcome.out);
}

}  // namespace pmuprof::test
