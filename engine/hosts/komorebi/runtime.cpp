// Serves one role of a program to kernels.py. Each core gets a forked copy, so that its variables are its own.
// Usage: ROLE SOCKET L1_FILE L1_START L1_BYTES CORES
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "komorebi/device/km_worker.hpp"

// An empty file is a kernel that does nothing.
__attribute__((weak)) void kernel_main() {}

namespace {

enum Status : uint32_t { kReported, kSilent, kOutOfTime, kEnded, kCrashed };

struct Order {
    uint64_t most_blocks;
    uint32_t core;
    km_command_t command;
};

struct Answer {
    uint64_t blocks;
    Status status;
    uint32_t value;
};

struct Core {
    pid_t process;
    int socket;
};

Order order = {UINT64_MAX, 0, {}};
uint64_t blocks;
int server;

bool receive(int socket, void* data, size_t size) {
    ssize_t got;
    do got = recv(socket, data, size, MSG_WAITALL);
    while (got < 0 && errno == EINTR);
    return got == ssize_t(size);
}

void answer(Status status, uint32_t value) {
    fflush(stdout);
    const Answer message = {blocks, status, value};
    if (write(server, &message, sizeof message) < 0) _exit(0);
}

[[noreturn]] void be_a_core(int l1_file, size_t l1_start, size_t l1_bytes) {
    // L1 lies at its real addresses, so that a tensor's address is a pointer. Where the system refuses, using one faults.
    const off_t offset = order.core * l1_bytes + l1_start;
    mmap((void*)l1_start, l1_bytes - l1_start, PROT_READ | PROT_WRITE, MAP_SHARED, l1_file, offset);
    kernel_main();
    for (;;) {
        km::simulated::next_command();
        answer(kEnded, 0);
    }
}

}  // namespace

// The compiler calls this in every basic block of a kernel, which gives a clock that is the same on every run.
extern "C" void __sanitizer_cov_trace_pc() {
    if (++blocks > order.most_blocks) {
        answer(kOutOfTime, 0);
        _exit(0);
    }
}

uint32_t km::simulated::core() { return order.core; }

const km_command_t& km::simulated::next_command() {
    if (!receive(server, &order, sizeof order)) _exit(0);
    blocks = 0;
    return order.command;
}

void km::simulated::end_command(bool reports, uint32_t result) {
    answer(reports ? kReported : kSilent, result);
    blocks = 0;
}

int main(int, char** words) {
    const int host = atoi(words[1]), count = atoi(words[5]);
    Core* cores = (Core*)calloc(count, sizeof(Core));
    while (receive(host, &order, sizeof order)) {
        Core& core = cores[order.core];
        if (!core.process) {
            int ends[2];
            if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || (core.process = fork()) < 0) return 1;
            if (!core.process) {
                for (int other = 0; other < count; ++other)
                    if (cores[other].process) close(cores[other].socket);
                close(host), close(ends[0]);
                server = ends[1];
                be_a_core(atoi(words[2]), atol(words[3]), atol(words[4]));
            }
            close(ends[1]);
            core.socket = ends[0];
        }
        Answer message;
        if (send(core.socket, &order, sizeof order, MSG_NOSIGNAL) < 0 || !receive(core.socket, &message, sizeof message)) {
            int status = 0;
            waitpid(core.process, &status, 0);
            message = {0, kCrashed, WIFSIGNALED(status) ? uint32_t(WTERMSIG(status)) : 0};
        }
        if (write(host, &message, sizeof message) < 0) break;
    }
    for (int each = 0; each < count; ++each)
        if (cores[each].process) close(cores[each].socket);
    while (wait(nullptr) > 0) {
    }
}
