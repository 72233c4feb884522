//! Splits text into literal parts and expressions.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// What stands between `${` and the brace that balances it.
    Expression(&'a str),
}

pub(crate) fn pieces(text: &str) -> Vec<Piece<'_>> {
    if !text.contains("${") {
        return vec![Piece::Text(text)];
    }
    let closing = closing_braces(text);
    let mut pieces = Vec::new();
    let mut taken = 0;
    for (start, _) in text.match_indices("${") {
        if start < taken {
            continue;
        }
        if text[taken..start].ends_with('$') {
            pieces.push(Piece::Text(&text[taken..start - 1]));
            taken = start;
        } else if let Ok(found) = closing.binary_search_by_key(&(start + 1), |(open, _)| *open) {
            let end = closing[found].1;
            pieces.extend([
                Piece::Text(&text[taken..start]),
                Piece::Expression(&text[start + 2..end]),
            ]);
            taken = end + 1;
        }
    }
    pieces.push(Piece::Text(&text[taken..]));
    pieces.retain(|piece| *piece != Piece::Text(""));
    pieces
}

/// Pairs every brace in one pass, so that text full of unclosed `${` costs no more than other text.
fn closing_braces(text: &str) -> Vec<(usize, usize)> {
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'{' => open.push(at),
            b'}' => pairs.extend(open.pop().map(|start| (start, at))),
            _ => {}
        }
    }
    pairs.sort_unstable();
    pairs
}
