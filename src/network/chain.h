// Runs a chain. Each root inside it has a band: a window of rows that slides down the image. The
// stages take turns, and each makes what its inputs have ready and its band has room for.
//
// A circular pad makes the rows before it periodic: row r of H stands for row r modulo H, and the
// stages compute the far end of the image where it is needed, just before row 0.
#ifndef PF_NETWORK_CHAIN_H
#define PF_NETWORK_CHAIN_H

#include "network/plan.h"

// What one worker of a run knows.
typedef struct {
    const padfuse_network_plan *plan;
    const padfuse_network_buffers *buffers;
    char *arena, *own; // the whole arena, and the worker's part of it
} pf_worker;

// The rows of one stage, while a worker runs its chain.
typedef struct {
    int64_t done, end;
    // Of a root: the rows that its band holds, and the first that is still needed.
    pf_range held;
    int64_t needed;
} pf_cursor;

// The ports are the caller's inputs, and then its outputs.
static inline pf_address pf_address_of_port(const padfuse_network_plan *plan,
                                            const padfuse_network_buffers *buffers, size_t port) {
    const size_t inputs = plan->info.input_count;
    return (pf_address)(port < inputs ? buffers->inputs[port] : buffers->outputs[port - inputs]);
}

// Sets the addresses of one image, for the tensors that are whole.
void pf_locate_operands(const pf_worker *worker, const pf_stage *stage, int64_t image,
                        pf_band *band);

// Some rows of the last stage, which start and end on its grain.
void pf_run_chain(const pf_worker *worker, const pf_step *step, int64_t image, pf_range rows);

#endif
