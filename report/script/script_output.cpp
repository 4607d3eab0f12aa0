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
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.inserts.size(); ++i) {
    if (i + kInsertsAhead < text.inserts.size())
      __builtin_prefetch(text.inserts[i + kInsertsAhead].text.data());
    const ScriptText::Insert& insert = text.inserts[i];
    if (insert.position > copied) joined_ += text.view().substr(copied, insert.position - copied);
    copied = insert.position;
    joined_ += insert.text;
    if (joined_.size() >= kBytesAtOnce) write_joined();
  }
  joined_ += text.view().substr(copied);
  write_joined();
  text.clear();
  text.inserts.clear();
  text.inserted_bytes = 0;
}

}  // namespace pmuprof
