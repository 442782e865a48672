//! Shared objects that have a name or a key and no path.

/// Whether a System V object of any kind has this key.
pub(crate) fn key_is_taken(key: i32) -> bool {
    // SAFETY: neither call takes a pointer, and without IPC_CREAT they only look.
    unsafe { libc::shmget(key, 0, 0) >= 0 || libc::semget(key, 0, 0) >= 0 }
}

/// Removes whatever a trial made under its name and key.
pub(crate) fn remove_shared_objects(name: &str, key: i32) {
    let _ = nix::sys::mman::shm_unlink(format!("/{name}").as_str());
    // SAFETY: IPC_RMID reads no buffer, and the id of a missing object is -1, which the calls refuse.
    unsafe {
        libc::shmctl(libc::shmget(key, 0, 0), libc::IPC_RMID, std::ptr::null_mut());
        libc::semctl(libc::semget(key, 0, 0), 0, libc::IPC_RMID);
    }
}
