use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{CWD, Dir};
use waitpoint_engine::ports::Found;

use super::confine::open_folder;
use super::names::Names;
use super::*;

fn tree(files: &[&str]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for file in files.iter().map(|file| root.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "x").unwrap();
    }
    root
}

fn walk(root: &Path, folder: &str, after: &str) -> Result<Walker, String> {
    let (folder, after) = (folder.to_owned(), after.to_owned());
    let selection = Selection { folder, after, depth: 16, ..Selection::default() };
    Walker::new(Roots::new(&[root.to_owned()]).unwrap().open(root)?, selection)
}

fn told(entries: impl Iterator<Item = Entry>) -> Vec<String> {
    let tell = |Entry { path, found }| match found {
        Found::Skipped(reason) => format!("{path} {}", reason.split(" (os").next().unwrap()),
        _ => path,
    };
    entries.map(tell).collect()
}

#[test]
fn paths_come_in_s3s_order_and_resume_anywhere() {
    let root = tree(&["a/b/c", "a/b.x", "a-b", "a.b/c", "a0", "é"]);
    let all = ["/a-b", "/a.b/", "/a.b/c", "/a/", "/a/b.x", "/a/b/", "/a/b/c", "/a0", "/é"];
    assert_eq!(told(walk(root.path(), "/", "").unwrap()), all);
    for (at, after) in all.iter().enumerate() {
        assert_eq!(told(walk(root.path(), "/", after).unwrap()), all[at + 1..]);
    }
}

#[test]
fn a_folder_larger_than_the_budget_gives_every_name_once() {
    let expected: Vec<_> = (0..500).map(|number| format!("{number:04}.csv")).collect();
    let root = tree(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    let dir = Dir::new(open_folder(CWD, root.path()).unwrap()).unwrap();
    let (mut names, mut given) = (Names::new(dir, "", "", 1000).unwrap(), Vec::new());
    while let Some(name) = names.next().unwrap() {
        given.push(name.to_owned());
        assert!(names.bytes_held() <= 1000);
    }
    assert_eq!(given, expected);
}

#[test]
fn what_vanishes_mid_scan_hides_nothing_else() {
    let root = tree(&["a", "b", "c/d", "e"]);
    let walker = walk(root.path(), "/", "").unwrap();
    fs::remove_file(root.path().join("b")).unwrap();
    fs::remove_dir_all(root.path().join("c")).unwrap();
    assert_eq!(
        told(walker),
        ["/a", "/b vanished during the scan", "/c/ vanished during the scan", "/e"]
    );
}

#[test]
fn odd_entries_are_reported_and_links_stay_inside() {
    let outer = tree(&["in/sub/a", "secret/b"]);
    let root = outer.path().join("in");
    fs::write(root.join(OsStr::from_bytes(b"bad\xff")), "").unwrap();
    for (link, target) in [
        ("file", "sub/a"),
        ("folder", "sub"),
        ("out", "../secret"),
        ("self", "self"),
        ("sub/up", ".."),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    let expected = [
        "/bad\u{fffd}\0 has a name that is not valid UTF-8",
        "/file",
        "/folder is a link to a folder, and is not entered",
        "/out is a link that cannot be followed: it leads out of the resource",
        "/self is a link that cannot be followed: Too many levels of symbolic links",
        "/sub/",
        "/sub/a",
        "/sub/up is a link cycle: it leads to a folder that holds it",
    ];
    assert_eq!(told(walk(&root, "/", "").unwrap()), expected);
    assert_eq!(told(walk(&root, "/folder/", "").unwrap())[0], "/folder/a");
    assert!(walk(&root, "/out/", "").err().unwrap().contains("leads out"));
    let roots = Roots::new(std::slice::from_ref(&root)).unwrap();
    assert!(roots.vet(&root.join("not/yet")).is_ok());
    assert!(
        roots.vet(&root.join("out/not/yet")).is_err() && roots.open(&root.join("out")).is_err()
    );
}

#[test]
fn a_folder_swapped_for_a_link_mid_scan_is_not_entered() {
    let outer = tree(&["in/sub/a", "secret/b"]);
    let root = outer.path().join("in");
    let walker = walk(&root, "/", "").unwrap();
    fs::remove_dir_all(root.join("sub")).unwrap();
    symlink("../secret", root.join("sub")).unwrap();
    assert_eq!(told(walker), ["/sub/ cannot be read: Not a directory"]);
}
