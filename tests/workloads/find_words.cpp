// Its time goes to library code that is inlined into two lines, the first with four fifths of it.
// usage: find_words ROUNDS
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

namespace {

bool is_known(const std::vector<long>& words, long word) {
  return std::find(words.begin(), words.end(), word) != words.end();  // four fifths
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  std::vector<long> words(2000);
  std::iota(words.begin(), words.end(), argc);
  long found = 0;
  for (long round = std::atol(argv[1]); round > 0; --round) {
    if (round % 5 != 0) {
      found += is_known(words, -round) ? 1 : 0;
    } else {
      found += std::find(words.begin(), words.end(), -round) != words.end() ? 1 : 0;  // one fifth
    }
  }
  return static_cast<int>(found);
}
