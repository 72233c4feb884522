use serde_json::json;

use super::*;

fn filter(written: &Value) -> Result<Filter, String> {
    Field::root(Json::of(written).raw(), |field| Filter::read(&field))
        .map_err(|invalid| invalid.to_string())
}

#[test]
fn operators_hold_when_some_selected_value_satisfies_them() {
    let text = r#"{"n":42,"big":12345678901234567890123,"s":"abc","z":null,"l":[1,"x"],"o":[{"k":"A1"},{"k":"b"}]}"#;
    let payload: Value = serde_json::from_str(text).unwrap();
    for (parameter, operator, value, holds) in [
        ("$.n", "eq", "42.0", true),
        ("$.n", "eq", r#""42""#, false),
        ("$.n", "ne", r#""42""#, true),
        ("$.missing", "ne", "1", false),
        ("$.z", "eq", "null", true),
        ("$.z", "exists", "true", true),
        ("$.big", "GT", "12345678901234567890122", true),
        ("$.big", "lte", "12345678901234567890122", false),
        ("$.s", "lt", r#""abd""#, true),
        ("$.s", "gte", "1", false),
        ("$.n", "in", "[1,42]", true),
        ("$.o[*]", "in", r#"[7,{"k":"b"}]"#, true),
        ("$.l", "in", r#"[[1.0,"x"]]"#, true),
        ("$.n", "in", r#"["42",4.2]"#, false),
        ("$.s", "contains", r#""bc""#, true),
        ("$.l", "contains", "1", true),
        ("$.l", "contains", r#""1""#, false),
        ("$.s", "startsWith", r#""b""#, false),
        ("$.o[*].k", "matches", r#""\\d""#, true),
        ("$..k", "eq", r#""b""#, true),
        ("$.o[?match(@.k, '[A-Z][0-9]')]", "exists", "true", true),
        ("$.o[?search(@.k, 'z')]", "exists", "true", false),
        ("$.l[?@ < $.n]", "eq", "1", true),
        (r#"$.o[?match(@['k'], '\\w\\d|"|\'')]"#, "exists", "true", true),
    ] {
        let value: Value = serde_json::from_str(value).unwrap();
        let condition = json!({"parameter": parameter, "operator": operator, "value": value});
        assert_eq!(filter(&condition).unwrap().holds(&payload), holds, "{condition}");
        assert_eq!(
            filter(&json!({"not": [condition]})).unwrap().holds(&payload),
            !holds,
            "{condition}"
        );
    }
}

#[test]
fn paths_whose_cost_would_explode_are_refused() {
    for (path, reason) in [
        (format!("${}", "[*,*]".repeat(20)), "unions"),
        ("$..a..b".to_owned(), "only one"),
        ("$[?$[?$[*]]]".to_owned(), "single value"),
        (format!("$[?{}@.a{}]", "(".repeat(30), ")".repeat(30)), "nests"),
        ("$[?match(@.a, @.b)]".to_owned(), "quoted text"),
        ("$[?search($.long, 'a')]".to_owned(), "under @"),
        ("$[?search(value($.long), 'a')]".to_owned(), "under @"),
        ("$[?search(@, 'a{2000}')]".to_owned(), "weighs"),
        (format!("$[?{}]", ["@ == $.a"; 8].join("||")), "weighs"),
        ("$[?match(@, 'a)|(b')]".to_owned(), "unopened group"),
        (r"$[?match(@, '\\w{30}')]".to_owned(), "once compiled"),
    ] {
        let refusal = filter(&json!({"parameter": path, "operator": "exists"})).unwrap_err();
        assert!(refusal.contains(reason), "{path}: {refusal}");
    }
    assert!(filter(&json!({"parameter": "$['a..b']..c", "operator": "exists"})).is_ok());
}

#[test]
fn a_selector_takes_only_numbers_that_it_can_tell_from_their_neighbours() {
    let comparing = |number| {
        filter(&json!({"parameter": format!("$[?@.n1e400 == {number}]"), "operator": "exists"}))
    };
    for exact in ["9007199254740991", "-0.1", "1.50", "1e3", "-0", "'9007199254740993'"] {
        assert!(comparing(exact).is_ok(), "{exact}");
    }
    for rounded in ["9007199254740992", "-1234567890123456789", "0.10000000000000000001", "1e-400"]
    {
        assert!(comparing(rounded).unwrap_err().contains("compared exactly"), "{rounded}");
    }
}

#[test]
fn regular_expressions_are_paid_for_before_they_are_compiled() {
    let matching = |pattern: &str, times| {
        filter(
            &vec![json!({"parameter": "$", "operator": "matches", "value": pattern}); times].into(),
        )
    };
    for (pattern, most) in [("a", 249), (r"\w{9}", 25), (r"(?i)[\S]", 40), ("(?i)[a-z]", 247)] {
        assert!(matching(pattern, most).is_ok(), "{pattern}");
        assert!(matching(pattern, most + 1).unwrap_err().contains("the limit is 250000"));
    }
}

#[test]
fn nesting_is_limited_to_32() {
    let nested = |depth| {
        (1..depth).fold(json!({"parameter": "$.a", "value": 1}), |inner, _| json!({"all": [inner]}))
    };
    assert!(filter(&nested(32)).is_ok());
    assert!(filter(&nested(33)).unwrap_err().contains("over 32 deep"));
}

#[test]
fn a_filters_whole_cost_is_bounded() {
    let condition =
        |operator, value| json!({"parameter": "$[*]", "operator": operator, "value": value});
    for (heavy, reason) in [
        (Value::from(vec![condition("eq", json!(1)); 129]), "weighs"),
        (condition("eq", "9".repeat(40_000).into()), "weighs"),
        (condition("in", json!(["9".repeat(32_000)])), "weighs"),
        (condition("matches", json!("(.{0,100}){50}x")), "smaller counts"),
    ] {
        assert!(filter(&heavy).unwrap_err().contains(reason));
    }
    assert!(filter(&vec![condition("eq", json!(1)); 128].into()).is_ok());
    assert!(filter(&condition("in", vec![1; 30_000].into())).is_ok());
}

#[test]
fn a_value_waits_for_its_expression_only_in_a_template() {
    let matching = |value| json!({"parameter": "$.a", "operator": "matches", "value": value});
    let in_template = |value| {
        Fields::parse(json!({"filter": matching(value)}).to_string().as_bytes(), |fields| {
            fields.expect_expressions();
            Filter::read(&fields.get("filter")).is_some()
        })
    };
    assert_eq!(in_template("(${input.a}"), Ok(false));
    assert!(in_template("(").is_err());
    assert!(filter(&matching("(${input.a}")).is_err());
}
