#include "report/text/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace pmuprof {

struct Json::Value {
  nlohmann::ordered_json json;
};

Json::Json() : value_(std::make_unique<Value>()) {}
Json::Json(bool value) : Json() { value_->json = value; }
Json::Json(std::int64_t value) : Json() { value_->json = value; }
Json::Json(std::uint64_t value) : Json() { value_->json = value; }
Json::Json(double value) : Json() { value_->json = value; }
Json::Json(std::string_view text) : Json() { value_->json = std::string(text); }
Json::Json(Address address) : Json(fmt::format("{:#x}", raw(address))) {}

Json::Json(const Json& other) : Json() { value_->json = other.value_->json; }
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) { return *this = Json(other); }
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::array() {
  Json result;
  result.value_->json = nlohmann::ordered_json::array();
  return result;
}

Json Json::object(std::initializer_list<Field> fields) {
  Json result;
  result.value_->json = nlohmann::ordered_json::object();
  for (const auto& [key, value] : fields) result.set(key, value);
  return result;
}

Json& Json::set(std::string_view key, Json value) {
  value_->json[std::string(key)] = std::move(value.value_->json);
  return *this;
}

Json& Json::push(Json value) {
  value_->json.push_back(std::move(value.value_->json));
  return *this;
}

std::string Json::dump() const {
  return value_->json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

std::string Json::dump_compact() const {
  return value_->json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

Json warnings_json(const Warnings& warnings) {
  return Json::array(warnings, [](const Warning& warning) {
    return Json::object({{"code", name_of(warning.code)}, {"message", warning.message}});
  });
}

}  // namespace pmuprof
