//! From the paths on the command line to documents.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use walkdir::{DirEntry, WalkDir};

use super::{Document, Flaw, yaml_reader};

/// Every document that could be read, and what is wrong with the rest.
pub fn read_all(paths: &[PathBuf]) -> (Vec<Document>, Vec<Flaw>) {
    let (mut documents, mut flaws, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    let files: Vec<_> = paths.iter().flat_map(|path| files_in(path, &mut flaws)).collect();
    // A file that is named and also lies in a named folder is no duplicate of itself.
    for path in
        files.iter().filter(|&path| seen.insert(path.canonicalize().unwrap_or(path.clone())))
    {
        let file = if is_stdin(path) { "standard input".into() } else { path.to_string_lossy() };
        let (parsed, fault) = match text_of(path) {
            Ok(text) => yaml_reader::read(&text),
            Err(fault) => (Vec::new(), Some(fault)),
        };
        flaws.extend(fault.map(|(line, message)| Flaw::new(&file, line, message)));
        documents.extend(
            parsed.into_iter().filter_map(|parsed| Document::read(&file, parsed, &mut flaws)),
        );
    }
    (documents, flaws)
}

fn is_stdin(path: &Path) -> bool {
    path == "-"
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn files_in(path: &Path, flaws: &mut Vec<Flaw>) -> Vec<PathBuf> {
    if is_stdin(path) || !path.is_dir() {
        return vec![path.to_owned()];
    }
    let shown = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.path());
    let mut files = Vec::new();
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(shown)
    {
        match entry {
            Ok(entry)
                if entry.file_type().is_file()
                    && has_extension(entry.path(), &["yaml", "yml", "json"]) =>
            {
                files.push(entry.into_path());
            }
            Ok(_) => {}
            // An editor's lock file is a hidden link to nowhere, and fails before it is filtered.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => {}
            Err(error) => flaws.push(Flaw::new(&path.to_string_lossy(), 0, error.to_string())),
        }
    }
    files
}

fn text_of(path: &Path) -> Result<String, (usize, String)> {
    let mut bytes = Vec::new();
    let read = if is_stdin(path) {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.map_err(|error| (0, format!("cannot read it: {error}")))?;
    // The parser takes a zero byte for the end of the text, and would drop the rest in silence.
    let good = str::from_utf8(&bytes).map_or_else(|error| error.valid_up_to(), str::len);
    let good = bytes[..good].iter().position(|&byte| byte == 0).unwrap_or(good);
    if good < bytes.len() {
        let line = 1 + bytes[..good].iter().filter(|&&byte| byte == b'\n').count();
        return Err((line, "this is not UTF-8 text; save the file as UTF-8".to_owned()));
    }
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    // As YAML, a slip such as [1 2] or None would be text rather than an error.
    if has_extension(path, &["json"]) && !text.trim().is_empty() {
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| (error.line(), format!("this is not valid JSON: {error}")))?;
    }
    Ok(text)
}
