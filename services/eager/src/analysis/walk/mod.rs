//! One walk over a program: where values come from, what each statement changes, and what it is under.

mod expressions;
mod statements;

use std::collections::{BTreeSet, HashMap};

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk as default};
use oxc_semantic::{ScopeFlags, Scoping, SymbolId};
use oxc_span::{GetSpan, Span};

use super::rewrite::{Rewrite, Skip, Then};
use super::{Analysis, Class, Site};
use crate::Registry;

/// Each walk learns from the one before: of helpers, their callers, and what loops carry round.
const WALKS: usize = 3;
const MAX_DEPTH: usize = 200;
/// Of all the names that the scout's program lists as changed.
const MAX_LISTED_WRITES: usize = 50_000;
const PURE_GLOBALS: &str = "Array Boolean Error Infinity JSON Map Math NaN Number Object Promise RegExp Set String \
    console decodeURIComponent encodeURIComponent isFinite isNaN parseFloat parseInt undefined";

pub(super) fn walk(
    program: &Program<'_>,
    scoping: &Scoping,
    written: u32,
    registry: &Registry,
) -> Option<Analysis> {
    let mut walker = Walker {
        scoping,
        registry,
        written,
        known: HashMap::new(),
        fed: HashMap::new(),
        pass: Pass::default(),
    };
    for _ in 0..WALKS {
        walker.pass = Pass::default();
        walker.visit_statements(&program.body);
        if walker.pass.gave_up {
            return None;
        }
    }
    Some(Analysis {
        sites: walker.pass.sites,
        scout: walker.pass.rewrite.apply(program.source_text)?,
    })
}

/// What is true of a piece of code, or of whatever a name stands for.
#[derive(Clone, Default)]
struct Facts {
    class: Class,
    writes: BTreeSet<SymbolId>,
    last_call: Option<u32>,
    /// It holds a call that is refused, or is under a condition within this code.
    is_barrier: bool,
    /// For each way to jump out of it, the class of the conditions that lead there.
    returns: Option<Class>,
    breaks: Option<Class>,
    continues: Option<Class>,
}

impl Facts {
    fn add(&mut self, other: &Self) {
        self.class = self.class.max(other.class);
        self.writes.extend(&other.writes);
        self.last_call = self.last_call.max(other.last_call);
        self.is_barrier |= other.is_barrier;
        self.returns = self.returns.max(other.returns);
        self.breaks = self.breaks.max(other.breaks);
        self.continues = self.continues.max(other.continues);
    }

    fn jumps(&self) -> Option<Class> {
        self.returns.max(self.breaks).max(self.continues)
    }
}

struct Walker<'w> {
    scoping: &'w Scoping,
    registry: &'w Registry,
    written: u32,
    known: HashMap<SymbolId, Facts>,
    /// The class of the arguments that each named function is called with.
    fed: HashMap<SymbolId, Class>,
    pass: Pass,
}

#[derive(Default)]
struct Pass {
    /// Of the code being walked.
    facts: Facts,
    /// The class of the conditions and loops around it.
    control: Class,
    /// The class of what a name or a parameter met here would be given.
    given: Class,
    depth: usize,
    listed_writes: usize,
    gave_up: bool,
    sites: Vec<Site>,
    rewrite: Rewrite,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl<'w> Walker<'w> {
    /// Walks some code, and returns its own facts. They count for the code around it too.
    fn measure(&mut self, code: impl FnOnce(&mut Self)) -> Facts {
        let outer = std::mem::take(&mut self.pass.facts);
        self.pass.depth += 1;
        self.pass.gave_up |=
            self.pass.depth > MAX_DEPTH || self.pass.listed_writes > MAX_LISTED_WRITES;
        if !self.pass.gave_up {
            code(self);
        }
        self.pass.depth -= 1;
        let own = std::mem::replace(&mut self.pass.facts, outer);
        self.pass.facts.add(&own);
        own
    }

    fn raise(&mut self, class: Class) {
        self.pass.facts.class = self.pass.facts.class.max(class);
    }

    fn giving(&mut self, class: Class, code: impl FnOnce(&mut Self)) -> Facts {
        let outer = std::mem::replace(&mut self.pass.given, class);
        let facts = self.measure(code);
        self.pass.given = outer;
        facts
    }

    /// Walks code that runs or not, or many times, as a value of this class decides.
    fn under(&mut self, class: Class, code: impl FnOnce(&mut Self)) {
        let outer = self.pass.control;
        self.pass.control = outer.max(class);
        let has_calls = self.measure(code).last_call.is_some();
        self.pass.facts.is_barrier |= has_calls;
        self.pass.control = outer;
    }

    fn needed(&mut self, expression: &Expression<'_>) -> Class {
        let class = self.measure(|walker| walker.visit_expression(expression)).class;
        if !expression.is_literal() && !expression.is_function() {
            self.pass.rewrite.need(expression.span());
        }
        class
    }

    fn symbol(&self, name: &IdentifierReference<'_>) -> Option<SymbolId> {
        self.scoping.get_reference(name.reference_id.get()?).symbol_id()
    }

    fn give(&mut self, symbol: SymbolId, class: Class) {
        let known = self.known.entry(symbol).or_default();
        known.class = known.class.max(class).max(Class::Pure);
    }

    fn change(&mut self, name: &IdentifierReference<'_>, class: Class) {
        if let Some(symbol) = self.symbol(name) {
            self.give(symbol, class.max(self.pass.control));
            self.pass.facts.writes.insert(symbol);
        }
    }

    /// A change to `a.b[c]` is a change to `a`.
    fn change_within(&mut self, mut object: &Expression<'_>, class: Class) {
        while let Some(member) = object.without_parentheses().as_member_expression() {
            object = member.object();
        }
        object.get_identifier_reference().into_iter().for_each(|name| self.change(name, class));
    }

    fn skip(&mut self, facts: &Facts, then: Then) -> Skip<'w> {
        self.pass.listed_writes += facts.writes.len();
        let writes = facts.writes.iter().map(|symbol| self.scoping.symbol_name(*symbol)).collect();
        Skip { writes, is_barrier: facts.is_barrier, last_call: facts.last_call.unwrap_or(0), then }
    }

    fn is_open(&self, span: Span) -> bool {
        span.end > self.written
    }

    fn body<'a>(&mut self, statements: &oxc_allocator::Vec<'a, Statement<'a>>, braces: Span) {
        self.visit_statements(statements);
        if self.is_open(braces) {
            self.pass.rewrite.halt_at_end(braces.shrink(1));
            // What is yet to be written may be a call.
            self.pass.facts.last_call = Some(braces.end);
        }
    }

    fn function(&mut self, is_async: bool, parameters: &FormalParameters<'_>, body: Body<'_, '_>) {
        let outer = (self.pass.facts.returns, self.pass.facts.breaks, self.pass.facts.continues);
        self.visit_formal_parameters(parameters);
        let facts = self.giving(Class::Pure, |walker| match body {
            Body::Block(block) => walker.body(&block.statements, block.span),
            Body::Value(value) => walker.visit_expression(value),
        });
        let skip = self.skip(&facts, if is_async { Then::ReturnUnknown } else { Then::Throw });
        match body {
            Body::Block(block) if block.statements.is_empty() => {}
            Body::Block(block) => self.pass.rewrite.statement(block.span.shrink(1), &skip),
            Body::Value(value) => {
                self.pass.rewrite.arrow_body(value.span(), &skip, value.span().end >= self.written);
            }
        }
        (self.pass.facts.returns, self.pass.facts.breaks, self.pass.facts.continues) = outer;
    }

    /// A function's calls and changes happen where it is used, and not where it is defined.
    fn define(&mut self, symbol: SymbolId, function: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.pass.facts);
        let facts = self.giving(self.fed.get(&symbol).copied().unwrap_or_default(), function);
        self.known.entry(symbol).or_default().add(&facts);
        self.pass.facts = outer;
    }
}

#[derive(Clone, Copy)]
enum Body<'b, 'a> {
    Block(&'b FunctionBody<'a>),
    Value(&'b Expression<'a>),
}

impl<'a> Visit<'a> for Walker<'_> {
    fn visit_statements(&mut self, statements: &oxc_allocator::Vec<'a, Statement<'a>>) {
        let outer = self.pass.control;
        for statement in statements {
            let facts = self.measure(|walker| walker.unguarded(statement));
            self.guard(statement, &facts);
            self.pass.control = self.pass.control.max(facts.jumps().unwrap_or_default());
        }
        self.pass.control = outer;
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        self.measure(|walker| walker.unguarded(statement));
    }

    fn visit_block_statement(&mut self, block: &BlockStatement<'a>) {
        self.giving(Class::Pure, |walker| walker.body(&block.body, block.span));
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.measure(|walker| walker.expression(expression));
    }

    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        if let Some(body) = &function.body {
            self.function(function.r#async, &function.params, Body::Block(body));
        }
    }

    fn visit_class(&mut self, class: &oxc_ast::ast::Class<'a>) {
        self.raise(Class::Tainted);
        self.giving(Class::Tainted, |walker| default::walk_class(walker, class));
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let symbol = declarator.id.get_binding_identifier().and_then(|name| name.symbol_id.get());
        let class = match (&declarator.init, symbol) {
            (Some(value), Some(symbol)) if value.is_function() => {
                return self.define(symbol, |walker| walker.visit_expression(value));
            }
            (Some(value), _) => self.measure(|walker| walker.visit_expression(value)).class,
            (None, _) => self.pass.given,
        };
        self.giving(class, |walker| walker.visit_binding_pattern(&declarator.id));
    }

    fn visit_binding_identifier(&mut self, name: &BindingIdentifier<'a>) {
        name.symbol_id.get().into_iter().for_each(|symbol| self.give(symbol, self.pass.given));
    }

    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        let class =
            self.measure(|walker| default::walk_simple_assignment_target(walker, target)).class;
        match (target, target.as_member_expression()) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(name), _) => {
                self.change(name, self.pass.given)
            }
            (_, Some(member)) => self.change_within(member.object(), class.max(self.pass.given)),
            _ => {}
        }
    }

    fn visit_assignment_target_property_identifier(
        &mut self,
        target: &AssignmentTargetPropertyIdentifier<'a>,
    ) {
        self.change(&target.binding, self.pass.given);
        default::walk_assignment_target_property_identifier(self, target);
    }

    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        let facts = match self.symbol(name) {
            Some(symbol) => self.known.get(&symbol).cloned().unwrap_or_default(),
            None if is_in(PURE_GLOBALS, &name.name) => Facts::default(),
            None if name.name == "tools" => Facts {
                class: Class::Tainted,
                last_call: Some(0),
                is_barrier: true,
                ..Facts::default()
            },
            None => Facts { class: Class::Tainted, ..Facts::default() },
        };
        self.pass.listed_writes += facts.writes.len();
        self.pass.facts.add(&Facts { last_call: facts.last_call.map(|_| name.span.end), ..facts });
        self.raise(Class::Pure);
    }
}
