#include "core/sys/search_path.hpp"

#include <cstdlib>
#include <sstream>

namespace pmuprof {

std::vector<std::string> places_to_search(const std::string& name) {
  if (name.find('/') != std::string::npos) return {name};
  const char* const variable = std::getenv("PATH");
  std::istringstream folders(std::string(variable == nullptr ? "/bin:/usr/bin" : variable) + ':');
  std::vector<std::string> paths;
  for (std::string folder; std::getline(folders, folder, ':');)
    paths.push_back((folder.empty() ? "." : folder) + '/' + name);
  return paths;
}

}  // namespace pmuprof
