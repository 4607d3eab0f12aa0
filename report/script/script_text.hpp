#pragma once

#include <cstdint>
#include <vector>

#include "core/base/batch_worker.hpp"
#include "core/process/module.hpp"
#include "report/script/fields.hpp"
#include "report/script/text_buffer.hpp"

namespace pmuprof {

/// How a place is shown.
class PlaceForm {
 public:
  enum class Shape : std::uint8_t {
    kNames,   ///< " function+0x1f (/path)", as far as the fields ask for it.
    kFrame,   ///< A whole line of a call chain, after one for each inlined call.
    kSymbol,  ///< "function+0x1f"
    kDso,     ///< "(/path)"
  };

  PlaceForm() = default;
  /// A return address may be the first byte after its function, so the call before it is named.
  PlaceForm(Shape shape, FieldSet fields, bool is_return = false)
      : bits_(fields.bits << 3U | unsigned{raw(shape)} << 1U | (is_return ? 1U : 0U)) {}

  [[nodiscard]] Shape shape() const { return static_cast<Shape>(bits_ >> 1U & 3U); }
  [[nodiscard]] bool has(ScriptField field) const { return FieldSet{bits_ >> 3U}.has(field); }
  [[nodiscard]] bool is_return() const { return (bits_ & 1U) != 0; }
  bool operator==(const PlaceForm&) const = default;

 private:
  std::uint32_t bits_ = ~0U;
};

struct ScriptPlace {
  FileOffset offset{};
  ModuleId module{};  ///< The symbolizer's.
  PlaceForm form;

  [[nodiscard]] FileOffset named() const { return offset - (form.is_return() ? 1 : 0); }
  bool operator==(const ScriptPlace&) const = default;
};

/// Text, with places that belong in it but are named only as it is written.
struct alignas(kFalseSharingRange) ScriptText : TextBuffer {
  struct Insert {
    ScriptPlace place;
    Nanos time = 0;  ///< It tells generated functions apart.
    std::size_t position = 0;
  };

  [[nodiscard]] std::size_t bytes_held() const { return size() + std::span(inserts).size_bytes(); }

  std::vector<Insert> inserts;  ///< In order.
};

}  // namespace pmuprof
