//! A folder's names in order, in bounded memory: a folder too large for that is read several times,
//! and each reading keeps the first names that the one before left out.

use std::io;
use std::ops::Range;

use rustix::fs::{AtFlags, Dir, FileType};

const MANY_NAMES: usize = 8192;
/// 255 bytes, each of which may have become a replacement character.
const LONGEST_NAME: usize = 1024;

/// A folder's name ends in `/`, which puts it where S3 would list its keys. A name that is not
/// UTF-8 ends in NUL, which no real one can, so that its stand-in never equals another's name.
pub(super) struct Names {
    pub dir: Dir,
    prefix: String,
    budget: usize,
    text: Vec<u8>,
    /// In descending order of their text once a reading is over.
    spans: Vec<Range<u32>>,
    /// The first name that the next reading may take, unless there is to be none.
    rest_from: Option<Vec<u8>>,
}

fn text_of<'a>(text: &'a [u8], span: &Range<u32>) -> &'a [u8] {
    &text[span.start as usize..span.end as usize]
}

impl Names {
    /// The names from `first` on that begin with `prefix`.
    pub fn new(dir: Dir, first: &str, prefix: &str, budget: usize) -> io::Result<Self> {
        let (prefix, text, spans) = (prefix.to_owned(), Vec::new(), Vec::new());
        let mut names = Self { dir, prefix, budget, text, spans, rest_from: None };
        names.read(first.as_bytes()).map(|()| names)
    }

    pub fn bytes_held(&self) -> usize {
        self.text.len() + size_of_val(&self.spans[..])
    }

    pub fn next(&mut self) -> io::Result<Option<&str>> {
        while let Some(first) = self.rest_from.take_if(|_| self.spans.is_empty()) {
            self.dir.rewind();
            self.read(&first)?;
        }
        let name = self.spans.pop().map(|span| str::from_utf8(text_of(&self.text, &span)));
        name.transpose().map_err(io::Error::other)
    }

    fn read(&mut self, first: &[u8]) -> io::Result<()> {
        self.text.clear();
        while let Some(entry) = self.dir.read().transpose()? {
            let (raw, start) = (entry.file_name().to_bytes(), self.text.len());
            if matches!(raw, b"." | b"..") || !raw.starts_with(self.prefix.as_bytes()) {
                continue;
            }
            if str::from_utf8(raw).is_ok() {
                self.text.extend(raw);
                self.text.extend(self.is_folder(raw, entry.file_type()).then_some(b'/'));
            } else {
                self.text.extend(String::from_utf8_lossy(raw).bytes().chain([0]));
            }
            let name = &self.text[start..];
            if name < first || self.rest_from.as_deref().is_some_and(|rest| name >= rest) {
                self.text.truncate(start);
                continue;
            }
            self.spans.push(start as u32..self.text.len() as u32);
            if self.spans.len() == MANY_NAMES {
                // Growing by doubling would hold the old buffers too. Room that is not used costs nothing.
                self.text.reserve_exact(self.budget.saturating_sub(self.text.len()) + LONGEST_NAME);
                self.spans.reserve_exact(self.budget / size_of::<Range<u32>>());
            }
            if self.bytes_held() > self.budget {
                self.leave_some_out();
            }
        }
        let text = &self.text;
        self.spans.sort_unstable_by(|left, right| text_of(text, right).cmp(text_of(text, left)));
        Ok(())
    }

    /// Some file systems leave an entry's type out of a listing.
    fn is_folder(&self, name: &[u8], listed: FileType) -> bool {
        let look = || rustix::fs::statat(self.dir.fd()?, name, AtFlags::SYMLINK_NOFOLLOW);
        match listed {
            FileType::Unknown => {
                look().is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_dir())
            }
            known => known.is_dir(),
        }
    }

    /// Drops the last quarter of the names held.
    fn leave_some_out(&mut self) {
        let (kept, text) = (self.spans.len() * 3 / 4, &self.text);
        let (_, pivot, _) = self.spans.select_nth_unstable_by_key(kept, |span| text_of(text, span));
        // Stand-ins can be equal. Going just past the pivot always moves the next reading on.
        self.rest_from = Some([text_of(text, pivot), &[0]].concat());
        self.spans.truncate(kept + 1);
        self.spans.sort_unstable_by_key(|span| span.start);
        let mut end = 0;
        for span in &mut self.spans {
            self.text.copy_within(span.start as usize..span.end as usize, end as usize);
            *span = end..end + (span.end - span.start);
            end = span.end;
        }
        self.text.truncate(end as usize);
    }
}
