//! What each kind of statement puts its code under, and how the scout may pass over it.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk as default};
use oxc_span::GetSpan;

use super::{Facts, Walker};
use crate::analysis::Class;
use crate::analysis::rewrite::Then;

impl Walker<'_> {
    /// `class` is that of what decides the number of turns.
    fn turns(&mut self, class: Class, body: &Statement<'_>) {
        self.under(class, |walker| {
            let mut facts = walker.measure(|walker| walker.unguarded(body));
            // A turn that may only `continue` leaves the next turn as it was.
            facts.continues = None;
            walker.guard(body, &facts);
        });
        let facts = &mut self.pass.facts;
        facts.breaks = None;
        facts.continues = None;
        // A jump out of one turn decides on the calls of all later ones.
        facts.last_call = facts.last_call.map(|_| body.span().end + 1);
    }

    fn each(&mut self, item: &ForStatementLeft<'_>, list: &Expression<'_>, body: &Statement<'_>) {
        let class = self.needed(list);
        self.giving(class, |walker| walker.visit_for_statement_left(item));
        self.turns(class, body);
    }

    pub(super) fn unguarded(&mut self, statement: &Statement<'_>) {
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
            Statement::ContinueStatement(it) if it.label.is_none() => {
                self.pass.facts.continues = control
            }
            Statement::BreakStatement(_)
            | Statement::ContinueStatement(_)
            | Statement::ReturnStatement(_)
            | Statement::ThrowStatement(_) => {
                default::walk_statement(self, statement);
                self.pass.facts.returns = control;
            }
            Statement::FunctionDeclaration(it) => {
                match it.id.as_ref().and_then(|name| name.symbol_id.get()) {
                    Some(symbol) => {
                        self.define(symbol, |walker| default::walk_statement(walker, statement))
                    }
                    None => default::walk_statement(self, statement),
                }
            }
            _ => default::walk_statement(self, statement),
        }
    }

    /// Lets the scout pass over a statement.
    pub(super) fn guard(&mut self, statement: &Statement<'_>, facts: &Facts) {
        let skip = self.skip(facts, if facts.jumps().is_some() { Then::Leave } else { Then::GoOn });
        let span = statement.span();
        match statement {
            Statement::VariableDeclaration(declaration) => {
                self.pass.rewrite.declaration(declaration, &skip)
            }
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
}
