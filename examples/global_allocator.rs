//! A Rust global allocator on memsys. Blocks are live before `main`, so choose the backend with
//! MEMSYS_BACKEND.
//!
//!     rustc -O global_allocator.rs -L "$(pkg-config --variable=libdir memsys)"
//!     MEMSYS_BACKEND=mimalloc MEMSYS_DUMP=stderr ./global_allocator

use std::alloc::{GlobalAlloc, Layout};
use std::collections::BTreeMap;
use std::ffi::{c_void, CStr};
use std::os::raw::c_char;

#[link(name = "memsys")]
extern "C" {
    fn memsys_alloc(size: usize) -> *mut u8;
    fn memsys_alloc_zeroed(count: usize, size: usize) -> *mut u8;
    fn memsys_alloc_aligned(alignment: usize, size: usize) -> *mut u8;
    fn memsys_realloc(block: *mut u8, old_size: usize, new_size: usize) -> *mut u8;
    fn memsys_free(block: *mut u8, size: usize);
    fn memsys_live_blocks() -> i64;
    fn memsys_get_backend() -> *const c_void;
    fn memsys_backend_name(backend: *const c_void) -> *const c_char;
}

struct Memsys;

/// A plain block is aligned only for the ordinary objects that fit in it.
fn is_plain(alignment: usize, size: usize) -> bool {
    alignment <= 16 && alignment <= size
}

unsafe impl GlobalAlloc for Memsys {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_plain(layout.align(), layout.size()) {
            memsys_alloc(layout.size())
        } else {
            memsys_alloc_aligned(layout.align(), layout.size())
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_plain(layout.align(), layout.size()) {
            return memsys_alloc_zeroed(1, layout.size());
        }
        let block: *mut u8 = self.alloc(layout);
        if !block.is_null() {
            block.write_bytes(0, layout.size());
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if is_plain(layout.align(), new_size) {
            return memsys_realloc(block, layout.size(), new_size);
        }
        // memsys_realloc does not keep an alignment.
        let moved: *mut u8 = memsys_alloc_aligned(layout.align(), new_size);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
            self.dealloc(block, layout);
        }
        moved
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        memsys_free(block, layout.size())
    }
}

#[global_allocator]
static ALLOCATOR: Memsys = Memsys;

#[repr(align(256))]
struct Page(u64);

fn work() -> u64 {
    let mut pages: Vec<Page> = Vec::new();
    for number in 0..1000 {
        pages.push(Page(number));
        assert_eq!(pages.as_ptr() as usize % 256, 0);
    }
    let names: BTreeMap<String, u64> = pages.iter().map(|page| (page.0.to_string(), page.0)).collect();
    names.values().sum()
}

fn main() {
    let backend: &CStr = unsafe { CStr::from_ptr(memsys_backend_name(memsys_get_backend())) };
    println!("backend: {}", backend.to_string_lossy());
    println!("sum: {}", std::thread::spawn(work).join().unwrap());

    let before: i64 = unsafe { memsys_live_blocks() };
    let boxes: Vec<Box<u64>> = (0..100).map(|_| Box::new(work())).collect();
    println!("blocks held: {}", unsafe { memsys_live_blocks() } - before);
    println!("boxes: {}", boxes.len());
}
