//! The class of each kind of expression, and the tool calls among them.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk as default};
use oxc_span::GetSpan;

use super::{Body, Walker, is_in};
use crate::analysis::{Admission, Class, Decision, Site};

const CHANGING_METHODS: &str =
    "add clear delete fill pop push reverse set shift sort splice unshift";
/// These keep or hand on their arguments without looking at them.
const CARRYING_METHODS: &str = "push unshift set log resolve";

impl Walker<'_> {
    fn tool_call(&mut self, call: &CallExpression<'_>, tool: &str) {
        let class =
            self.giving(Class::Pure, |walker| walker.visit_arguments(&call.arguments)).class;
        let flags = self.registry.get(tool).filter(|_| !self.is_open(call.span));
        let admission = flags
            .map_or(Admission::UNANALYSED, |flags| Admission::of(*flags, class, self.pass.control));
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
            self.fed.insert(
                helper,
                arguments.class.max(self.fed.get(&helper).copied().unwrap_or_default()),
            );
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

    pub(super) fn expression(&mut self, expression: &Expression<'_>) {
        match expression {
            Expression::CallExpression(it) => self.call(it),
            Expression::ConditionalExpression(it) => {
                let class = self.needed(&it.test);
                self.under(class, |walker| {
                    [&it.consequent, &it.alternate]
                        .into_iter()
                        .for_each(|arm| walker.visit_expression(arm))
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
