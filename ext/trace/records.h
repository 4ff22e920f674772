// What a profiler recorded, in the one form that every format hands out.
//
// Times are nanoseconds on the trace's clock, and possible: see ks_trace_times. Whatever a file
// does not record is KS_NULL. A name is an id, for ks_trace_text.
#pragma once

#include "util/text.h"

typedef enum {
  KS_KERNEL_RECORDS,      // ks_launch
  KS_GRAPH_RECORDS,       // ks_launch: a graph that was traced as a whole
  KS_COPY_RECORDS,        // ks_copy_record: copies and memsets
  KS_CALL_RECORDS,        // ks_call_record: calls of the GPU's runtime and driver
  KS_OS_CALL_RECORDS,     // ks_call_record: calls of the operating system
  KS_MPI_CALL_RECORDS,    // ks_call_record
  KS_STALL_RECORDS,       // ks_call_record: the profiler's or the driver's own work on a thread
  KS_RANGE_RECORDS,       // ks_range_record
  KS_WAIT_RECORDS,        // ks_wait_record
  KS_CPU_SAMPLE_RECORDS,  // ks_call_record: of no length or name; its correlation is its stack
  KS_FRAME_RECORDS,       // ks_frame_record
  KS_METRIC_RECORDS,      // ks_metric_record
  KS_OPERATOR_RECORDS,    // ks_operator_record, where a format keeps them apart from its ranges
  KS_COLLECTIVE_RECORDS,  // ks_collective_record
  KS_ALLOCATION_RECORDS,  // ks_allocation_record
  KS_CODE_RECORDS,        // ks_code_record
  KS_BACKTRACE_RECORDS,   // ks_frame_record: of the code records that are backtraces
  KS_ORIGIN_RECORDS,      // ks_origin_record
  KS_NODE_RECORDS,        // ks_node_record
  KS_RECORD_KINDS
} ks_record_kind;

// What an id is to be looked up as. The first three are the ways to name a kernel.
typedef enum {
  KS_DEMANGLED,
  KS_SHORT,
  KS_MANGLED,
  KS_CALL_NAME,
  KS_RANGE_NAME,
  KS_DOMAIN_NAME,
  KS_DETAIL_TEXT,  // of an operator
  KS_SYMBOL_NAME,  // NULL for a bare address, and "" for a note that is no frame
  KS_MODULE_NAME,
  KS_CODE_TEXT,  // of a code record
} ks_name_kind;

// The fields of a launch that a scan must fill, beside its times and its name.
typedef struct {
  ks_name_kind name_kind;
  bool name_ids, pid, device, stream, correlation, shape, resources, graph;
} ks_launch_fields;

// A field that was not asked for is unspecified.
typedef struct {
  int64_t start, end;
  int64_t correlation;  // shared with the call that launched it, within a process
  int64_t name;         // of the kind asked for; a graph's number
  size_t slot;          // not recorded: room for the consumer, as are `ordinal` and `spare`
  size_t ordinal;
  int64_t name_ids[3];  // by ks_name_kind; the demangled one is always filled
  int64_t pid, device, stream;
  int64_t grid[3], block[3];  // the grid counts blocks
  int64_t registers, static_shared, dynamic_shared;
  int64_t sm_count;  // among the resources of a trace that divides its GPUs
  int64_t graph;     // the one that it is a node of, or is
  int64_t spare;
} ks_launch;

// In CUPTI's order.
typedef enum {
  KS_UNKNOWN_DIRECTION,
  KS_HOST_TO_DEVICE,
  KS_DEVICE_TO_HOST,
  KS_HOST_TO_ARRAY,
  KS_ARRAY_TO_HOST,
  KS_ARRAY_TO_ARRAY,
  KS_ARRAY_TO_DEVICE,
  KS_DEVICE_TO_ARRAY,
  KS_DEVICE_TO_DEVICE,
  KS_HOST_TO_HOST,
  KS_PEER_TO_PEER,
  KS_UNIFIED_HOST_TO_DEVICE,
  KS_UNIFIED_DEVICE_TO_HOST,
  KS_UNIFIED_DEVICE_TO_DEVICE,
  KS_MEMSET,
} ks_direction;

// Those from KS_HOST_TO_DEVICE on, as a copy's name has them in a Chrome trace.
#define KS_SHORT_DIRECTIONS                                                                \
  "HtoD, DtoH, HtoA, AtoH, AtoA, AtoD, DtoA, DtoD, HtoH, PtoP, UnifiedHtoD, UnifiedDtoH, " \
  "UnifiedDtoD"

typedef enum {
  KS_UNRECORDED_MEMORY,
  KS_PAGEABLE,
  KS_PINNED,
  KS_DEVICE_MEMORY,
  KS_ARRAY_MEMORY,
  KS_MANAGED,
  KS_DEVICE_STATIC,
  KS_MANAGED_STATIC,
  KS_UNKNOWN_MEMORY,
} ks_memory;

typedef struct {
  int64_t start, end;
  int64_t bytes;
  int64_t pid, device, stream, correlation;
  ks_direction direction;
  ks_memory from, to;
  int32_t unused;  // in place of padding, since records are compared as words
} ks_copy_record;

typedef struct {
  int64_t start, end;
  int64_t correlation;
  int64_t name, pid, tid;
  int64_t result;  // above 0 where a call of the GPU's failed
} ks_call_record;

typedef struct {
  int64_t start, end;  // the end is KS_NULL if it was never closed
  int64_t name;        // where this is KS_NULL, `text` may hold the name itself
  ks_slice text;       // valid while its batch is consumed
  int64_t domain;
  int64_t pid, tid;      // of the thread that opened it
  bool crosses_threads;  // another thread closed it
} ks_range_record;

typedef enum {
  KS_THREAD_AWAITS_EVENT,
  KS_STREAM_AWAITS_EVENT,
  KS_THREAD_AWAITS_STREAM,
  KS_THREAD_AWAITS_DEVICE,
} ks_wait_kind;

// What a call waited for, or told a stream to wait for. A call that only asks is no wait, though
// a format that would have to read the calls to tell may hand it out as one.
typedef struct {
  int64_t start, end;
  int64_t pid, correlation;                 // of that call
  int64_t device, stream;                   // the stream that is awaited, or that awaits an event
  int64_t event_correlation, event_stream;  // the call that recorded the event, and where
  ks_wait_kind kind;
} ks_wait_record;

// One function on the stack of a CPU sample, or of a backtrace.
typedef struct {
  int64_t stack;
  int64_t depth;  // 0 for the function that was running
  int64_t symbol, module;
} ks_frame_record;

// What a GPU's counter showed for the period that starts at `time`.
typedef struct {
  int64_t time;
  int64_t metric;  // a position in ks_metrics
  int64_t value;   // KS_NULL where it overflowed, as that metric's other values then may have
} ks_metric_record;

// A call of one of PyTorch's operators, or of a module.
typedef struct {
  int64_t start, end;
  int64_t sequence;  // of the node that it adds to autograd's graph, or runs; counted by thread
  int64_t name;
  int64_t shapes, values, types, strides;  // JSON arrays, with an item for each input
  int64_t pid, tid;
  int64_t forward_thread;  // of a backward operator: autograd's number for the node's thread
  bool module;
} ks_operator_record;

// What a collective was asked to do. It is a range of a thread, in which its work is launched; or,
// with no thread, it has the times and the process of its kernel.
typedef struct {
  int64_t start, end;
  int64_t pid, tid;
  int64_t device;  // as the event has it
  int64_t kind;    // a ks_collective_kind
  int64_t group;   // the same on every rank of one communicator
  int64_t ranks;
  int64_t bytes;     // of the larger of its two buffers
  int64_t peer;      // the other rank of a send or a receive, in the whole job
  int64_t is_share;  // 1 where the bytes are only one rank's share of that
  int64_t correlation;
} ks_collective_record;

// An allocation of a GPU's memory, or a release. It has no length.
typedef struct {
  int64_t start, end;
  int64_t address;
  int64_t change;            // in bytes; negative for a release
  int64_t in_use, reserved;  // afterwards, by the allocator's own count
  int64_t pid, device;
  int64_t tid, correlation;  // either tells the thread
} ks_allocation_record;

typedef enum {
  KS_PYTHON_CALL,    // of one function, named "folder/model.py(88): forward" by its first line
  KS_PYTHON_STACK,   // of an operator: such frames, the innermost first, each ended by ; or the end
  KS_PYTHON_SAMPLE,  // likewise, of no length
  KS_DIRECTIVE,      // of OpenACC, whose name is its function; one of no length names a variable
  KS_TRANSFER,       // a directive's copy
  KS_BACKTRACE,      // of a call
} ks_code_source;

// Where a thread was in the program's source.
typedef struct {
  int64_t start, end;
  int64_t source;  // a ks_code_source
  int64_t name;
  int64_t file, line, variable;  // of a directive
  int64_t stack;                 // of a backtrace
  int64_t pid, tid;
} ks_code_record;

// Where a kernel or a copy comes from. Its times and correlation are that one's own.
typedef struct {
  int64_t start, end;
  int64_t node;  // of a graph; ids rise in the order in which a graph's nodes were made
  int64_t correlation;
  int64_t name;  // of its operation in XLA, as "jit(step)/Block_0/dot_general"
} ks_origin_record;

// The making of a graph's node, within the call that a capture recorded it from.
typedef struct {
  int64_t start, end;
  int64_t node, original;  // the second is the node that it is a copy of
  int64_t name, blocks;    // of its kernel; the second is the grid's first size
  int64_t pid, tid;
} ks_node_record;
