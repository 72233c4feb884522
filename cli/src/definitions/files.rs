//! From the paths on the command line to documents.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use waitpoint_validation::json::syntax_fault;
use waitpoint_validation::limits::DEFINITIONS_FILE_BYTES;
use waitpoint_yaml::Fault;
use walkdir::{DirEntry, WalkDir};

use super::{Document, Flaw};
use crate::input;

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
            Ok(text) => waitpoint_yaml::read(&text),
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

fn text_of(path: &Path) -> Result<String, Fault> {
    let text = if is_stdin(path) {
        input::text_of(Ok(std::io::stdin()), DEFINITIONS_FILE_BYTES)
    } else {
        input::text_of(File::open(path), DEFINITIONS_FILE_BYTES)
    };
    let text = text.map_err(|(line, fault)| (line, format!("this {fault}")))?;
    // As YAML, a slip such as [1 2] or None would be text rather than an error.
    if has_extension(path, &["json"]) && !text.trim().is_empty() {
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| (error.line(), format!("this {}", syntax_fault(&text, &error))))?;
    }
    Ok(text)
}
