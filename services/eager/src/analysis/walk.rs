//! One walk over a program: where values come from, what each statement changes, and what it is under.

use std::collections::{BTreeSet, HashMap};

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk as default};
use oxc_semantic::{ScopeFlags, Scoping, SymbolId};
use oxc_span::{GetSpan, Span};

use super::rewrite::{Rewrite, Skip, Then};
use super::{Admission, Analysis, Class, Decision, Site};
use crate::Registry;

/// Each walk learns from the one before: of helpers, their callers, and what loops carry round.
const WALKS: usize = 3;
const MAX_DEPTH: usize = 200;
/// Of all the names that the scout's program lists as changed.
const MAX_LISTED_WRITES: usize = 50_000;
const PURE_GLOBALS: &str = "Array Boolean Error Infinity JSON Map Math NaN Number Object Promise RegExp Set String \
    console decodeURIComponent encodeURIComponent isFinite isNaN parseFloat parseInt undefined";
const CHANGING_METHODS: &str = "add clear delete fill pop push reverse set shift sort splice unshift";
/// These keep or hand on their arguments without looking at them.
const CARRYING_METHODS: &str = "push unshift set log resolve";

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
    Some(Analysis { sites: walker.pass.sites, scout: walker.pass.rewrite.apply(program.source_text)? })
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
        self.pass.gave_up |= self.pass.depth > MAX_DEPTH || self.pass.listed_writes > MAX_LISTED_WRITES;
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

    /// `class` is that of what decides the number of turns.
    fn turns(&mut self, class: Class, body: &Statement<'_>) {
        self.under(class, |walker| {
            let mut facts = walker.measure(|walker| walker.unguarded(body));
            // A turn that may only `continue` leaves the next turn as it was.
            facts.continues = None;
            walker.guard(body, &facts);
        });
        let facts = &mut self.pass.facts;
        (facts.breaks, facts.continues) = (None, None);
        // A jump out of one turn decides on the calls of all later ones.
        facts.last_call = facts.last_call.map(|_| body.span().end + 1);
    }

    fn each(&mut self, item: &ForStatementLeft<'_>, list: &Expression<'_>, body: &Statement<'_>) {
        let class = self.needed(list);
        self.giving(class, |walker| walker.visit_for_statement_left(item));
        self.turns(class, body);
    }

    fn unguarded(&mut self, statement: &Statement<'_>) {
        let control = Some(self.pass.control);
        match statement {
            Statement::IfStatement(it) => {
                let class = self.needed(&it.test);
                self.under(class, |walker| {
                    std::iter::once(&it.consequent)
                        .chain(&it.alternate)
                        .for_each(|arm| walker.visit_statement(arm));
                });
            }
            Statement::ForOfStatement(it) => self.each(&it.left, &it.right, &it.body),
            Statement::ForInStatement(it) => self.each(&it.left, &it.right, &it.body),
            Statement::ForStatement(it) => {
                it.init.iter().for_each(|init| self.visit_for_statement_init(init));
                let class = it.test.as_ref().map_or(Class::Pure, |test| self.needed(test));
                it.update.iter().for_each(|update| self.visit_expression(update));
                self.turns(class, &it.body);
            }
            Statement::WhileStatement(it) => {
                let class = self.needed(&it.test);
                self.turns(class, &it.body);
            }
            Statement::DoWhileStatement(it) => {
                let class = self.needed(&it.test);
                self.turns(class, &it.body);
            }
            Statement::SwitchStatement(it) => {
                let class = self.needed(&it.discriminant);
                self.under(class, |walker| walker.visit_switch_cases(&it.cases));
                self.pass.facts.breaks = None;
            }
            Statement::TryStatement(it) => {
                self.visit_block_statement(&it.block);
                self.giving(Class::Resolved, |walker| {
                    walker.under(Class::Resolved, |walker| {
                        it.handler.iter().for_each(|it| walker.visit_catch_clause(it))
                    });
                });
                self.pass.rewrite.attempt(it);
                it.finalizer.iter().for_each(|block| self.visit_block_statement(block));
            }
            // A label must stay next to its loop.
            Statement::LabeledStatement(it) => self.unguarded(&it.body),
            Statement::BreakStatement(it) if it.label.is_none() => self.pass.facts.breaks = control,
            Statement::ContinueStatement(it) if it.label.is_none() => self.pass.facts.continues = control,
            Statement::BreakStatement(_)
            | Statement::ContinueStatement(_)
            | Statement::ReturnStatement(_)
            | Statement::ThrowStatement(_) => {
                default::walk_statement(self, statement);
                self.pass.facts.returns = control;
            }
            Statement::FunctionDeclaration(it) => {
                match it.id.as_ref().and_then(|name| name.symbol_id.get()) {
                    Some(symbol) => self.define(symbol, |walker| default::walk_statement(walker, statement)),
                    None => default::walk_statement(self, statement),
                }
            }
            _ => default::walk_statement(self, statement),
        }
    }

    /// Lets the scout pass over a statement.
    fn guard(&mut self, statement: &Statement<'_>, facts: &Facts) {
        let skip = self.skip(facts, if facts.jumps().is_some() { Then::Leave } else { Then::GoOn });
        let span = statement.span();
        match statement {
            Statement::VariableDeclaration(declaration) => self.pass.rewrite.declaration(declaration, &skip),
            Statement::FunctionDeclaration(_) | Statement::ClassDeclaration(_) => {}
            _ => {
                // Only a block's end is known for sure before the next statement begins.
                if span.end >= self.written && !matches!(statement, Statement::BlockStatement(_)) {
                    self.pass.rewrite.halt_at_end(span);
                }
                self.pass.rewrite.statement(span, &skip);
            }
        }
    }

    fn tool_call(&mut self, call: &CallExpression<'_>, tool: &str) {
        let class = self.giving(Class::Pure, |walker| walker.visit_arguments(&call.arguments)).class;
        let flags = self.registry.get(tool).filter(|_| !self.is_open(call.span));
        let admission =
            flags.map_or(Admission::UNANALYSED, |flags| Admission::of(*flags, class, self.pass.control));
        self.pass.rewrite.site(call.callee.span(), self.pass.sites.len());
        let bytes = call.span.start as usize..call.span.end as usize;
        self.pass.sites.push(Site { tool: tool.to_owned(), bytes, admission });
        // Once a call is made, its result is as good as any other.
        self.pass.facts.class = Class::Resolved;
        self.pass.facts.last_call = Some(call.span.end);
        self.pass.facts.is_barrier |= admission.decision == Decision::Refuse;
    }

    fn call(&mut self, call: &CallExpression<'_>) {
        let member = call.callee.get_member_expr();
        let method = member.and_then(MemberExpression::static_property_name).unwrap_or_default();
        let object = member.and_then(|member| member.object().get_identifier_reference());
        if object.is_some_and(|name| name.name == "tools" && self.symbol(name).is_none())
            && !method.is_empty()
        {
            return self.tool_call(call, method);
        }
        let helper = call.callee.get_identifier_reference().and_then(|name| self.symbol(name));
        let callee = self.measure(|walker| walker.visit_expression(&call.callee)).class;
        let arguments = self.giving(callee, |walker| {
            for argument in &call.arguments {
                match argument.as_expression() {
                    Some(value) if value.is_function() && callee < Class::Resolved => {
                        walker.visit_expression(value)
                    }
                    Some(value) if value.is_function() => {
                        walker.under(callee, |walker| walker.visit_expression(value))
                    }
                    Some(value) if helper.is_none() && !is_in(CARRYING_METHODS, method) => {
                        walker.needed(value);
                    }
                    _ => walker.visit_argument(argument),
                }
            }
        });
        if let Some(helper) = helper {
            self.fed.insert(helper, arguments.class.max(self.fed.get(&helper).copied().unwrap_or_default()));
        }
        if let Some(member) = member.filter(|_| is_in(CHANGING_METHODS, method)) {
            self.change_within(member.object(), arguments.class);
        }
        self.raise(if call.callee.is_specific_member_access("Math", "random") {
            Class::Tainted
        } else {
            Class::Pure
        });
    }

    fn expression(&mut self, expression: &Expression<'_>) {
        match expression {
            Expression::CallExpression(it) => self.call(it),
            Expression::ConditionalExpression(it) => {
                let class = self.needed(&it.test);
                self.under(class, |walker| {
                    [&it.consequent, &it.alternate].into_iter().for_each(|arm| walker.visit_expression(arm))
                });
            }
            Expression::LogicalExpression(it) => {
                let class = self.needed(&it.left);
                self.under(class, |walker| walker.visit_expression(&it.right));
            }
            Expression::BinaryExpression(it) => {
                self.raise(Class::Pure);
                match it.operator.is_equality() {
                    true => drop([&it.left, &it.right].map(|side| self.needed(side))),
                    false => default::walk_binary_expression(self, it),
                }
            }
            Expression::UnaryExpression(it) if it.operator.is_not() || it.operator.is_typeof() => {
                self.needed(&it.argument);
            }
            Expression::AssignmentExpression(it) => {
                let class = self.measure(|walker| walker.visit_expression(&it.right)).class;
                self.giving(class, |walker| walker.visit_assignment_target(&it.left));
            }
            Expression::ArrowFunctionExpression(it) => match &it.body {
                ArrowFunctionBody::FunctionBody(block) => {
                    self.function(it.r#async, &it.params, Body::Block(block))
                }
                value => value
                    .as_expression()
                    .into_iter()
                    .for_each(|value| self.function(it.r#async, &it.params, Body::Value(value))),
            },
            Expression::TemplateLiteral(it) if it.expressions.len() > 1 => {
                self.visit_template_literal(it);
                self.pass.rewrite.template(it.span);
            }
            Expression::ThisExpression(_)
            | Expression::YieldExpression(_)
            | Expression::TaggedTemplateExpression(_)
            | Expression::ImportExpression(_) => {
                self.raise(Class::Tainted);
                default::walk_expression(self, expression);
            }
            _ => default::walk_expression(self, expression),
        }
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
        let class = self.measure(|walker| default::walk_simple_assignment_target(walker, target)).class;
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
            None if name.name == "tools" => {
                Facts { class: Class::Tainted, last_call: Some(0), is_barrier: true, ..Facts::default() }
            }
            None => Facts { class: Class::Tainted, ..Facts::default() },
        };
        self.pass.listed_writes += facts.writes.len();
        self.pass.facts.add(&Facts { last_call: facts.last_call.map(|_| name.span.end), ..facts });
        self.raise(Class::Pure);
    }
}
