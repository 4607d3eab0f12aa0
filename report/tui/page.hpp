// The pages of the terminal browser. Each lays out one query of a view.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/profile/query/view.hpp"
#include "report/text/table.hpp"
#include "report/tui/screen.hpp"

namespace pmuprof {

class Symbolizer;

struct PageQuery {
  const View* view = nullptr;
  const ViewOptions* options = nullptr;
  Symbolizer* symbolizer = nullptr;
  TextStyle style;
};

class Page : NonMovable {
 public:
  virtual ~Page() = default;

  /// Comes first, and again when the view has changed. It stays valid until then. May throw Error.
  virtual void update(const PageQuery& query) = 0;
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// A title, and then a line for each of these rows.
  [[nodiscard]] virtual std::vector<std::string> lines(std::size_t first,
                                                       std::size_t end) const = 0;
  /// What a search looks at, and what keeps the cursor on a row that moves.
  [[nodiscard]] virtual std::string name(std::size_t row) const = 0;
  [[nodiscard]] virtual std::optional<FrameId> function(std::size_t /*row*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::optional<Tid> thread(std::size_t /*row*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::string_view hints() const = 0;
  /// For the `i` key, beside the view's own.
  [[nodiscard]] virtual Warnings notes() const { return {}; }
  /// True if the key means something on this page.
  virtual bool handle(Key /*key*/) { return false; }

  std::size_t cursor = 0;
  std::size_t top = 0;  ///< The first row on the screen.

 protected:
  static std::vector<std::string> lines_of(const Table& table, const TextStyle& style);
};

std::unique_ptr<Page> make_rows_page();
std::unique_ptr<Page> make_threads_page();
std::unique_ptr<Page> make_neighbours_page(FrameId function);
/// It opens on the heaviest path to `function`.
std::unique_ptr<Page> make_tree_page(std::optional<FrameId> function);
std::unique_ptr<Page> make_annotation_page(FrameId function);
/// Paragraphs, each with a label that stands beside it.
std::unique_ptr<Page> make_text_page(std::string title,
                                     std::vector<std::pair<std::string, std::string>> paragraphs);

}  // namespace pmuprof
