//! Asks Linux for huge pages under large allocations, as NumPy does for its arrays. Faulting in
//! small pages can otherwise take as long as the kernels that fill them.

use std::alloc::{GlobalAlloc, Layout, System};

const PAGE: usize = 1 << 12;
const HUGE_PAGE: usize = 1 << 21;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn advise(start: *mut u8, size: usize) -> *mut u8 {
    if size > HUGE_PAGE && !start.is_null() {
        let lead = start.addr() % PAGE;
        // SAFETY: the range is the pages of the allocation, and this advice never changes contents.
        unsafe { libc::madvise(start.wrapping_sub(lead).cast(), lead + size, libc::MADV_HUGEPAGE) };
    }
    start
}

// SAFETY: every call goes to the system allocator with its arguments unchanged.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { System.realloc(start, layout, size) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}
