#pragma once

#include <array>
#include <atomic>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "core/base/batch_worker.hpp"
#include "report/script/text_buffer.hpp"

namespace pmuprof {

/// Text, with longer texts that belong in it but are copied only as it is written.
struct alignas(kFalseSharingRange) ScriptText : TextBuffer {
  struct Insert {
    std::size_t position = 0;
    std::string_view text;
  };

  [[gnu::always_inline]] void insert(std::string_view text) {
    Insert& last = inserts.emplace_back();
    last.position = size();
    last.text = text;
    inserted_bytes += text.size();
  }
  [[nodiscard]] std::size_t whole_size() const { return size() + inserted_bytes; }

  std::vector<Insert> inserts;  ///< In order.
  std::size_t inserted_bytes = 0;
};

/// Puts texts together and writes them, on a second thread.
class ScriptOutput : NonMovable {
 public:
  explicit ScriptOutput(std::ostream& out) : out_(&out) {}

  /// The one to add to. What is inserted in it must last until the next flush().
  ScriptText& text() { return texts_[worker_.filling()]; }
  /// Starts a new text().
  void hand_over() { worker_.hand_over(); }
  /// Returns when all has been given to the stream.
  void flush() { worker_.flush(); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void write(ScriptText& text);

  std::array<ScriptText, BatchWorker::kBatches> texts_;
  std::ostream* out_;
  TextBuffer joined_;
  std::atomic<bool> has_failed_ = false;
  alignas(kFalseSharingRange) BatchWorker worker_{
      [this](std::size_t batch) { write(texts_[batch]); }};
};

}  // namespace pmuprof
