#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#else
#define CATCH_CONFIG_RUNNER
#endif

#include <iostream>

#include "tests/support/test.hpp"

bool pmuprof::test::skip(std::string_view reason) {
  std::cout << "skipped: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason
            << '\n';
  return true;
}

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
