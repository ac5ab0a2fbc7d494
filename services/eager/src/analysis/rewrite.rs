//! The changes that turn a program into the scout's. `scout.js` defines the `$$` that they use.

use oxc_ast::ast::{TryStatement, VariableDeclaration, VariableDeclarationKind};
use oxc_span::{GetSpan, Span};

/// Changes must be made from the inside out: what is wrapped later is the outer one.
#[derive(Default)]
pub(super) struct Rewrite(Vec<Edit>);

struct Edit {
    replaced: Span,
    /// Among edits at one place: endings from the inside out, then beginnings from the outside in.
    order: (bool, isize),
    text: String,
}

/// What the scout must know to pass over code that needs a value which has not arrived.
pub(super) struct Skip<'a> {
    /// The variables that the code may change, which become unknown.
    pub(super) writes: Vec<&'a str>,
    /// It holds a call that is a barrier.
    pub(super) is_barrier: bool,
    /// Where its last call is. The scout stops if it left the code before there.
    pub(super) last_call: u32,
    pub(super) then: Then,
}

pub(super) enum Then {
    GoOn,
    /// It may jump, so what follows is undecided too.
    Leave,
    /// It is an async function's body.
    ReturnUnknown,
    /// It is another function's body, whose caller must be passed over.
    Throw,
}

impl Skip<'_> {
    fn handler(&self, span: Span) -> String {
        let forget: String =
            self.writes.iter().map(|name| format!("try{{{name}=$$.unknown}}catch{{}}")).collect();
        let then = match self.then {
            Then::GoOn => String::new(),
            Then::Leave => format!("throw $$.pending({})", span.end),
            Then::ReturnUnknown => "return $$.unknown".to_owned(),
            Then::Throw => "throw $$.pending()".to_owned(),
        };
        format!("catch($$e){{$$.skip($$e,{},{});{forget}{then}}}", self.is_barrier, self.last_call)
    }
}

impl Rewrite {
    fn edit(&mut self, replaced: Span, begins: bool, text: impl Into<String>) {
        let made = self.0.len() as isize;
        self.0.push(Edit {
            replaced,
            order: (begins, if begins { -made } else { made }),
            text: text.into(),
        });
    }

    fn wrap(&mut self, span: Span, before: impl Into<String>, after: impl Into<String>) {
        self.edit(Span::empty(span.start), true, before);
        self.edit(Span::empty(span.end), false, after);
    }

    pub(super) fn site(&mut self, callee: Span, index: usize) {
        self.edit(callee, true, format!("$$.site({index})"));
    }

    /// For a value that is looked at in a way that an unknown one could not object to.
    pub(super) fn need(&mut self, expression: Span) {
        self.wrap(expression, " $$.need(", ")");
    }

    /// A plain template would stop at its first unknown part, and never get to the calls in the others.
    pub(super) fn template(&mut self, template: Span) {
        self.wrap(template, " $$.text", "");
    }

    /// More may yet be written at the end of `span`, so the scout must not go past it.
    pub(super) fn halt_at_end(&mut self, span: Span) {
        self.edit(Span::empty(span.end), false, ";$$.halt();");
    }

    pub(super) fn statement(&mut self, span: Span, skip: &Skip<'_>) {
        self.wrap(span, "try{", format!("}}{}", skip.handler(span)));
    }

    pub(super) fn arrow_body(&mut self, span: Span, skip: &Skip<'_>, is_open: bool) {
        let halt = if is_open { "finally{$$.halt()}" } else { "" };
        self.wrap(span, "{try{return ", format!("}}{}{halt}}}", skip.handler(span)));
    }

    /// Declares the names as unknown, and turns the declaration into assignments that can be passed over.
    pub(super) fn declaration(&mut self, declaration: &VariableDeclaration<'_>, skip: &Skip<'_>) {
        let names = declaration.declarations.iter().flat_map(|declarator| {
            let value = if declarator.init.is_some() { "=$$.unknown" } else { "" };
            declarator
                .id
                .get_binding_identifiers()
                .into_iter()
                .map(move |name| format!("{}{value}", name.name))
        });
        let names = names.collect::<Vec<_>>().join(",");
        let kind = if declaration.kind == VariableDeclarationKind::Var { "var" } else { "let" };
        let (Some(first), Some(last)) =
            (declaration.declarations.first(), declaration.declarations.last())
        else {
            return;
        };
        let declare = if names.is_empty() { names } else { format!("{kind} {names};") };
        self.edit(
            Span::new(declaration.span.start, first.span.start),
            true,
            format!("{declare}try{{("),
        );
        self.edit(
            Span::empty(last.span.end),
            false,
            format!(")}}{}", skip.handler(declaration.span)),
        );
    }

    /// A `catch` must not swallow the scout's signals, and is undecided while a call of its block is open.
    pub(super) fn attempt(&mut self, attempt: &TryStatement<'_>) {
        let block = attempt.block.span;
        let Some(handler) = &attempt.handler else {
            return self.edit(
                Span::empty(block.end),
                false,
                attempt.finalizer.as_ref().map_or("finally{}", |_| ""),
            );
        };
        let check = format!("$$.sure($$d,{})}}", block.end);
        self.wrap(block, "{const $$d=$$.doubts();", check);
        let body = handler.body.span;
        match &handler.param {
            Some(parameter) => {
                let name = parameter.pattern.span();
                self.edit(
                    Span::new(handler.span.start, name.start),
                    true,
                    "catch($$e){$$.pass($$e);let ",
                );
                self.edit(Span::new(name.end, body.start), true, "=$$e;");
            }
            None => self.edit(
                Span::new(handler.span.start, body.start),
                true,
                "catch($$e){$$.pass($$e);",
            ),
        }
        self.edit(Span::empty(body.end), false, "}");
    }

    pub(super) fn apply(mut self, text: &str) -> Option<String> {
        self.0.sort_by_key(|edit| (edit.replaced.start, edit.order));
        let mut changed = String::new();
        let mut from = 0;
        for edit in self.0 {
            changed.extend([text.get(from..edit.replaced.start as usize)?, &edit.text]);
            from = edit.replaced.end as usize;
        }
        Some(changed + text.get(from..)?)
    }
}
