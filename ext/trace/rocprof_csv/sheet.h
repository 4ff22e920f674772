// One CSV file of rocprofv3, read row by row. Its columns are found by name, since they change.
#pragma once

#include "formats/csv.h"
#include "formats/lines.h"

// The first two are the only ones with free text.
#define KS_SHEET_COLUMNS(X)  \
  X(Kernel_Name)             \
  X(Function)                \
  X(Start_Timestamp)         \
  X(End_Timestamp)           \
  X(Correlation_Id)          \
  X(Domain)                  \
  X(Process_Id)              \
  X(Thread_Id)               \
  X(Agent_Id)                \
  X(Queue_Id)                \
  X(Stream_Id)               \
  X(Grid_Size_X)             \
  X(Grid_Size_Y)             \
  X(Grid_Size_Z)             \
  X(Workgroup_Size_X)        \
  X(Workgroup_Size_Y)        \
  X(Workgroup_Size_Z)        \
  X(VGPR_Count)              \
  X(Accum_VGPR_Count)        \
  X(LDS_Block_Size)          \
  X(Group_Segment_Size)      \
  X(Direction)               \
  X(Source_Agent_Id)         \
  X(Destination_Agent_Id)    \
  X(Logical_Node_Id)         \
  X(Agent_Type)              \
  X(Cu_Count)                \
  X(Gfx_Target_Version)      \
  X(Max_Engine_Clk_Fcompute) \
  X(Product_Name)            \
  X(Counter_Name)

#define KS_SHEET_COLUMN(name) KS_##name,
typedef enum { KS_SHEET_COLUMNS(KS_SHEET_COLUMN) KS_SHEET_COLUMN_COUNT } ks_sheet_column;

typedef struct {
  ks_lines lines;

  // Private.
  char delimiter;
  size_t width;
  size_t places[KS_SHEET_COLUMN_COUNT];  // from 1; 0 for a column that the file lacks
  ks_csv_record row;
  KS_VECTOR(char) joined;  // the lines of a row whose text has line ends
} ks_sheet;

// Whether a file that starts so has the header of kernels, calls, ranges or copies.
bool ks_sheet_recognises(ks_slice head);

// Reads up to the header.
bool ks_sheet_open(ks_sheet *sheet, ks_job *job, const ks_input *input);

static inline bool ks_sheet_has(const ks_sheet *sheet, ks_sheet_column column) {
  return sheet->places[column];
}

// False at the end and on an error.
bool ks_sheet_next(ks_sheet *sheet);

// Missing where the file lacks the column.
static inline ks_slice ks_sheet_text(const ks_sheet *sheet, ks_sheet_column column) {
  size_t place = sheet->places[column];
  return place ? sheet->row.fields.items[place - 1] : (ks_slice){0};
}

// KS_NULL for a missing or empty field. Anything but digits is an error, left in the job.
int64_t ks_sheet_integer(const ks_sheet *sheet, ks_sheet_column column);

// The same for digits that may follow a word, as in "Agent 1".
int64_t ks_sheet_numbered(const ks_sheet *sheet, ks_sheet_column column);
