//! Proves that a shell line only reads. Whatever is not known to be harmless is refused.

use std::cell::RefCell;

use tree_sitter::{Node, Parser};

use super::programs::only_reads;

/// The parser takes more than linear time to recover from some errors.
const MAX_LINE_BYTES: usize = 4096;
const DISCARDS: [&str; 4] = ["2>&1", "2>/dev/null", ">/dev/null", "1>/dev/null"];

thread_local! {
    static PARSER: RefCell<Option<Parser>> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().map(|()| parser)
    });
}

/// Each command's words, if all of them are proven reads.
pub fn proven_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    if line.len() > MAX_LINE_BYTES || line.contains(is_odd) {
        return None;
    }
    let tree = PARSER.with_borrow_mut(|parser| parser.as_mut()?.parse(line, None))?;
    let mut pending = vec![Some(tree.root_node()).filter(|root| !root.has_error())?];
    let mut commands = Vec::new();
    let mut read_to = 0;
    let mut in_command = false;
    while let Some(node) = pending.pop() {
        if matches!(node.kind(), "program" | "list" | "pipeline" | "redirected_statement") {
            let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
            continue;
        }
        // What the parser passed over must be what bash passes over.
        let gap = line.get(read_to..node.start_byte())?;
        let text = line.get(node.byte_range())?;
        in_command &= !gap.contains('\n');
        match node.kind() {
            _ if !gap.trim().is_empty() => return None,
            "command" if !in_command => {
                commands.push(words(node, line).filter(|words| only_reads(words))?)
            }
            "file_redirect"
                if in_command && DISCARDS.contains(&text.replacen("> ", ">", 1).as_str()) => {}
            "|" | "&&" | "||" | ";" if in_command => {}
            _ => return None,
        }
        read_to = node.end_byte();
        in_command = node.is_named();
    }
    (line.get(read_to..)?.trim().is_empty() && !commands.is_empty()).then_some(commands)
}

fn words(command: Node<'_>, line: &str) -> Option<Vec<String>> {
    let text = line.get(command.byte_range())?;
    let is_word = |node: Node<'_>| {
        matches!(
            node.kind(),
            "command_name" | "word" | "number" | "string" | "raw_string" | "concatenation"
        )
    };
    let is_plain = command.children(&mut command.walk()).all(is_word) && stands_for_itself(text);
    shlex::split(text).filter(|_| is_plain)
}

/// Whether bash and zsh would do nothing to this command but split it and take off its quotes. The
/// parser does not tell a glob from a word, and this also holds where it would misread the line.
fn stands_for_itself(command: &str) -> bool {
    let mut letters = command.chars().peekable();
    let mut quote = None;
    let mut before = ' ';
    while let Some(letter) = letters.next() {
        let starts_word = matches!(before, ' ' | '\t');
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') if letters.next().is_none_or(|next| next == '\n') => return false,
            (_, '`') => return false,
            (Some(_), '$') if !matches!(letters.peek(), Some('"' | '|' | ')' | ' ')) => {
                return false;
            }
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(letter),
            (
                None,
                '$' | '*' | '?' | '[' | ']' | '{' | '}' | '(' | ')' | '<' | '>' | '&' | '|' | ';'
                | '\n' | '#',
            ) => return false,
            (None, '~') if starts_word || matches!(before, '=' | ':') => return false,
            (None, '=' | '!' | '^')
                if starts_word && letters.peek().is_some_and(|next| *next != ' ') =>
            {
                return false;
            }
            (None, _) => {}
        }
        before = letter;
    }
    quote.is_none()
}
