// meshwright's stand-in for komorebi's worker header: commands, ranks and results, and no data movement.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct km_command_t {
    uint32_t a0, a1, a2, a3, a4, a5, a6, a7, a8, a9;
    uint32_t handler_, first_, count_;
};

namespace km {

// Defined in runtime.cpp.
namespace simulated {
uint32_t core();
const km_command_t& next_command();
void end_command(bool reports, uint32_t result);

struct Role {
    uint32_t me() const { return core(); }
    uint32_t rank(const km_command_t& command) const { return core() - command.first_; }
};

struct SilentRole : Role {
    template <typename Body>
    void run(Body&& body) {
        for (;;) {
            body(next_command());
            end_command(true, 0);
        }
    }
};

constexpr uint32_t compile_args[] = {KM_SIMULATED_COMPILE_ARGS 0};

template <size_t Index>
constexpr uint32_t compile_arg() {
    static_assert(Index + 1 < sizeof compile_args / sizeof(uint32_t), "the program gives this role fewer compile_args");
    return compile_args[Index];
}
}  // namespace simulated

struct Partition {
    uint32_t start, len;
};

inline uint32_t handler(const km_command_t& command) { return command.handler_; }
inline uint32_t first(const km_command_t& command) { return command.first_; }
inline uint32_t count(const km_command_t& command) { return command.count_; }
inline uint32_t rank(const km_command_t& command) { return simulated::core() - command.first_; }

constexpr Partition partition(uint32_t items, uint32_t rank, uint32_t count) {
    const uint32_t each = items / count, rest = items % count;
    return {rank * each + (rank < rest ? rank : rest), each + (rank < rest ? 1u : 0u)};
}

struct Reader : simulated::SilentRole {};
struct Compute : simulated::SilentRole {};

class Writer : public simulated::Role {
    uint32_t result_ = 0;

public:
    void result(uint32_t word) { result_ = word; }

    template <typename Body>
    void run(Body&& body) {
        for (;;) {
            result_ = 0;
            const bool reports = body(simulated::next_command());
            simulated::end_command(reports, result_);
        }
    }
};

}  // namespace km

#define get_compile_time_arg_val(index) (km::simulated::compile_arg<(index)>())
