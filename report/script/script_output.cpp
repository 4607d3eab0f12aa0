#include "report/script/script_output.hpp"

#include <ostream>

namespace pmuprof {

void ScriptOutput::write(ScriptText& text) {
  constexpr std::size_t kBytesAtOnce = std::size_t{64} << 10U;
  constexpr std::size_t kInsertsAhead = 8;
  const auto write_joined = [this] {
    if (!(*out_ << joined_.view())) has_failed_ = true;
    joined_.clear();
  };
  const std::span<const std::string_view> names = places_->texts_of(text.inserts);
  std::size_t copied = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i + kInsertsAhead < names.size()) __builtin_prefetch(names[i + kInsertsAhead].data());
    const std::size_t position = text.inserts[i].position;
    if (position > copied) joined_ += text.view().substr(copied, position - copied);
    copied = position;
    joined_ += names[i];
    if (joined_.size() >= kBytesAtOnce) write_joined();
  }
  joined_ += text.view().substr(copied);
  write_joined();
  text.clear();
  text.inserts.clear();
}

}  // namespace pmuprof
