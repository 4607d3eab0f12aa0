// The names of sampled functions, as a recording carries them. See pmuprof-data(5).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/ids.hpp"

namespace pmuprof {

struct StoredFunction {
  std::uint64_t position = 0;  ///< Where it starts, as a Location counts.
  std::uint64_t start = 0;     ///< The same place as its symbol table counts.
  std::uint64_t size = 0;
  Nanos loaded = 0;    ///< When generated code was put there; 0 if unknown.
  std::string symbol;  ///< As the linker spells it. Empty if only the unwind table knows it.
};

/// Some functions of one module. More may follow under the same key.
struct StoredNames {
  enum class Verdict : std::uint8_t {
    kWhole,
    kStripped,
    /// It has no build id and was changed or out of reach, so no name for it can be trusted.
    kUntraceable,
  };

  std::string key;
  Verdict verdict = Verdict::kWhole;
  /// What tells the file from a later one, where no build id does.
  std::uint64_t file_size = 0;
  Nanos file_modified = 0;
  std::vector<StoredFunction> functions;

  /// One without a key follows the last names of a stretch. It is in no file.
  [[nodiscard]] bool ends_stretch() const { return key.empty(); }
};

void encode_names_note(const StoredNames& names, ByteBuffer& out);
/// Nothing if it is damaged.
std::optional<StoredNames> parse_names_note(Bytes payload);

}  // namespace pmuprof
