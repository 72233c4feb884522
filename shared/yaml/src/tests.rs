use rand::prelude::*;
use serde_json::Value;

use super::*;

fn json_of(text: &str) -> String {
    let (documents, fault) = read(text);
    assert_eq!(fault, None);
    documents.iter().map(|document| document.value.to_string()).collect()
}

#[test]
fn scalars_stay_as_written() {
    assert_eq!(
        json_of(
            "007: [007, no, 2027-01-02, 1.10, 123456789012345678901234567890, '1', !!str 2, .5, +49, ~, 12:30]"
        ),
        r#"{"007":["007","no","2027-01-02",1.10,123456789012345678901234567890,"1","2",0.5,"+49",null,"12:30"]}"#
    );
}

#[test]
fn json_is_read_as_json_is() {
    let text =
        "[\r\n\t{\"a\":\"\\ud83d\\ude00\\/\",\"<<\":\t-1},\r\n\t{\"b\"\n:\"\u{85}\u{2028}\"}\r\n]";
    assert_eq!(json_of(text), "{\"a\":\"😀/\",\"<<\":-1}{\"b\":\"\u{85}\u{2028}\"}");
}

#[test]
fn a_merge_gives_way_to_the_mappings_own_fields() {
    assert_eq!(
        json_of("a: &x {p: 1, q: 2}\nb: {<<: *x, p: 3}"),
        r#"{"a":{"p":1,"q":2},"b":{"p":3,"q":2}}"#
    );
}

#[test]
fn a_missing_field_gets_the_line_of_its_parent() {
    let (documents, _) = read("---\n---\n# note\nsteps:\n  - name: a\n  - name: b\n    task: t\n");
    let lines = ["steps[1].task", "steps[1].sources[0].eventCode", "other"]
        .map(|path| documents[0].lines.of(path));
    assert_eq!(lines, [7, 6, 4]);
}

#[test]
fn aliases_cannot_fill_the_memory() {
    let levels = (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let (_, fault) = read(&format!("k0: &a0 text\n{}", levels.collect::<String>()));
    assert!(fault.unwrap().1.contains("too large"));
}

#[test]
fn anchors_inside_anchors_are_paid_for_like_aliases() {
    let nested = format!("k: {}{}{}", "&a [".repeat(70), "x".repeat(40_000), "]".repeat(70));
    assert!(read(&nested).1.unwrap().1.contains("too large"));
}

#[test]
fn a_long_key_is_not_copied_for_each_item_below_it() {
    let key = "k".repeat(100_000);
    let (documents, _) = read(&format!("a: 1\nb:\n  ? {key}\n  : [\n    1]"));
    assert_eq!(documents[0].lines.of(&format!("b.{key}[0]")), 2);
}

#[test]
fn nesting_is_limited_to_a_payload_and_its_definition() {
    let nested = |depth| read(&format!("k: {}1{}", "[".repeat(depth), "]".repeat(depth))).1;
    assert_eq!(nested(79), None);
    assert!(nested(80).unwrap().1.contains("more than 80 deep"));
}

#[test]
fn slips_that_are_hard_to_see_are_named() {
    for (text, cause) in [
        ("```yaml\nkind: task\n```", "``` lines"),
        ("kind:\u{a0}task\nname: a", "no-break space"),
        ("a: {b: ${env:X}}", "in quotes"),
        ("a: 1\nb: 2\0\nc: 3", "zero byte"),
    ] {
        let (_, message) = read(text).1.expect(text);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn files_that_were_joined_may_each_have_a_byte_order_mark() {
    let (documents, fault) = read("\u{feff}a: 1\r\n\u{feff}---\r\nb: 2\n---\n\u{feff}c: 3\n");
    let values: Vec<_> = documents.iter().map(|parsed| parsed.value.to_string()).collect();
    assert_eq!((values.concat(), fault), (r#"{"a":1}{"b":2}{"c":3}"#.to_owned(), None));
}

fn any_text(random: &mut StdRng) -> String {
    let pieces = [
        "a", "é", "no", "NULL", "0", "07", "1e3", ".", " ", ":", "#", "-", "---", "<<", "*", "&",
        "!", "?", ",", "${x}", "{", "[", "'", "\"", "\\", "\n", "\r", "\t", "\0", "\u{85}",
        "\u{9b}", "\u{feff}", "\u{ffff}", "\u{7f}", "\u{2028}", "😀",
    ];
    (0..random.random_range(0..4)).map(|_| *pieces.choose(random).unwrap()).collect()
}

fn any_value(random: &mut StdRng, depth: u32) -> Value {
    let length = random.random_range(0..4);
    match random.random_range(0..if depth == 0 { 2 } else { 4 }) {
        0 => any_text(random).into(),
        1 => ["null", "true", "-1.10", "123456789012345678901234567890"][length].parse().unwrap(),
        2 => (0..length).map(|_| any_value(random, depth - 1)).collect(),
        _ => (0..length).map(|_| (any_text(random), any_value(random, depth - 1))).collect(),
    }
}

#[test]
fn what_is_written_is_read_back() {
    for seed in 0..3000 {
        let value = serde_json::json!({"root": any_value(&mut StdRng::seed_from_u64(seed), 3)});
        let yaml = write(&value);
        let (documents, fault) = read(&yaml);
        assert_eq!(fault, None, "seed {seed}\n{yaml}");
        assert_eq!(documents[0].value.to_string(), value.to_string(), "seed {seed}\n{yaml}");
    }
}

#[test]
fn a_long_key_is_read_back() {
    let key = "k".repeat(2000);
    let value = serde_json::json!({"a": [{&key: {&key: 1}}]});
    assert_eq!(read(&write(&value)).0[0].value, value);
}
