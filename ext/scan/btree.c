#include "scan/btree.h"

enum { INTERIOR_PAGE = 5, INTERIOR_HEADER = 12, RIGHT_CHILD_AT = 8, DEEPEST = 19 };

typedef struct {
  const ks_pages *pages;
  ks_job *job;
  uint8_t *page;
  uint8_t *seen;  // a bit for each page, since a damaged tree can loop
} walk;

static bool add_child(const walk *tree, uint32_t child, int64_t last_rowid, ks_tree_pages *level) {
  KS_TRY(child <= tree->pages->page_count && !(tree->seen[child / 8] >> child % 8 & 1));
  tree->seen[child / 8] |= (uint8_t)(1 << child % 8);
  return KS_PUSH(tree->job, level, (ks_tree_page){child, last_rowid});
}

static bool add_children(const walk *tree, ks_tree_page parent, ks_tree_pages *level) {
  const uint8_t *page = tree->page;
  KS_TRY(ks_poll(tree->job) &&
         ks_pages_read(tree->pages, tree->pages->file, parent.page, 1, tree->page));
  size_t count = ks_read_u16(page + KS_CELL_COUNT_AT), first_cell = INTERIOR_HEADER + 2 * count;
  KS_TRY(page[0] == INTERIOR_PAGE && count > 0 && first_cell <= tree->pages->page_size);
  for (size_t i = 0; i < count; i++) {
    size_t cell = ks_read_u16(page + INTERIOR_HEADER + 2 * i);
    KS_TRY(cell >= first_cell && cell + 4 < tree->pages->page_size);
    const uint8_t *key = page + cell + 4;
    KS_TRY(add_child(tree, ks_read_u32(page + cell), (int64_t)ks_read_varint(&key), level));
  }
  return add_child(tree, ks_read_u32(page + RIGHT_CHILD_AT), parent.last_rowid, level);
}

bool ks_btree_list_leaves(const ks_pages *pages, ks_job *job, uint32_t root,
                          ks_tree_pages *leaves) {
  walk tree = {pages, job, ks_alloc(job, pages->page_size + KS_PAGE_SLACK, 1),
               ks_alloc(job, pages->page_count / 8 + 1, 1)};
  KS_TRY(tree.page && tree.seen && add_child(&tree, root, INT64_MAX, leaves));
  // All leaves are at one depth, so a level's first page tells what the others must be.
  for (int depth = 0; depth < DEEPEST; depth++) {
    KS_TRY(ks_pages_read(pages, pages->file, leaves->items[0].page, 1, tree.page));
    if (tree.page[0] == KS_LEAF_PAGE) return true;
    ks_tree_pages below = {0};
    for (size_t i = 0; i < leaves->count; i++)
      KS_TRY(add_children(&tree, leaves->items[i], &below));
    *leaves = below;
  }
  return false;
}
