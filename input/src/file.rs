//! Reads a file that the user named, whatever it turns out to be, in bounded time and memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

/// For a writer that was started together with this program.
const WRITER_PATIENCE: Duration = Duration::from_secs(3);

/// All of the file, unless it has more than `most` bytes. A pipe is fine if something writes to it.
pub fn read_file(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than {} MiB", most >> 20));
    let (file, mut bytes) = (open_file(path)?, Vec::new());
    if file.metadata()?.len() > most {
        return Err(too_large());
    }
    file.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most { Err(too_large()) } else { Ok(bytes) }
}

/// As [`File::open`], which would wait for ever at a FIFO that has no writer.
pub fn open_file(path: &Path) -> io::Result<File> {
    if !path.metadata()?.file_type().is_fifo() {
        return File::open(path);
    }
    let ((sender, opened), path) = (mpsc::channel(), path.to_owned());
    let opener = std::thread::Builder::new().spawn(move || drop(sender.send(File::open(path))))?;
    let unwritten = |_| io::Error::new(ErrorKind::TimedOut, "it is a FIFO that nothing writes to");
    let file = opened.recv_timeout(WRITER_PATIENCE).map_err(unwritten)?;
    let _ = opener.join();
    file
}
