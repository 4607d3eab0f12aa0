#pragma once

#include <string_view>

namespace pmuprof {

/// page.html with this folder's style and scripts inside it. cmake/web_page.cmake defines it.
std::string_view web_page_template();

}  // namespace pmuprof
