//! Proves that a script of Codex's code mode does nothing but run commands and print what they return.

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    BindingPattern, CallExpression, Expression, ForStatementLeft, ObjectPropertyKind, Statement,
    VariableDeclaration,
};
use oxc_parser::Parser;
use oxc_span::SourceType;
use serde_json::{Map, Value};

const MAX_SCRIPT_BYTES: usize = 8192;
/// The parser recurses as deep as a script nests, which can be once for each byte.
const STACK_PER_BYTE: usize = 16 * 1024;
const RESULT_FIELDS: [&str; 3] = ["output", "exit_code", "wall_time_seconds"];
const GLOBALS: [&str; 4] = ["tools", "text", "JSON", "Promise"];

/// The arguments of each `tools.exec_command` call, in order.
pub fn commands_in_script(script: &str) -> Option<Vec<Value>> {
    if script.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    stacker::maybe_grow(
        (script.len() + 16) * STACK_PER_BYTE,
        (script.len() + 32) * STACK_PER_BYTE,
        || {
            let allocator = Allocator::default();
            let parsed = Parser::new(&allocator, script, SourceType::mjs()).parse();
            let mut proof = Proof::default();
            parsed.program.body.iter().try_for_each(|statement| proof.statement(statement))?;
            (parsed.diagnostics.is_empty() && !proof.commands.is_empty()).then_some(proof.commands)
        },
    )
}

/// Each method gives `None` for what it does not know to be harmless.
#[derive(Default)]
struct Proof {
    names: Vec<String>,
    commands: Vec<Value>,
}

impl Proof {
    fn statement(&mut self, statement: &Statement<'_>) -> Option<()> {
        match statement {
            Statement::EmptyStatement(_) => Some(()),
            Statement::ExpressionStatement(statement) => self.expression(&statement.expression),
            Statement::VariableDeclaration(declaration) => self.declaration(declaration),
            Statement::BlockStatement(block) => {
                block.body.iter().try_for_each(|inner| self.statement(inner))
            }
            Statement::ForOfStatement(each) => {
                let ForStatementLeft::VariableDeclaration(item) = &each.left else { return None };
                self.expression(&each.right)?;
                self.declaration(item)?;
                let before = self.commands.len();
                self.statement(&each.body).filter(|()| self.commands.len() == before)
            }
            _ => None,
        }
    }

    fn declaration(&mut self, declaration: &VariableDeclaration<'_>) -> Option<()> {
        declaration.declarations.iter().try_for_each(|declarator| {
            declarator.init.iter().try_for_each(|value| self.expression(value))?;
            match &declarator.id {
                BindingPattern::ArrayPattern(list) if list.rest.is_none() => {
                    list.elements.iter().flatten().try_for_each(|item| self.name(item))
                }
                single => self.name(single),
            }
        })
    }

    fn name(&mut self, pattern: &BindingPattern<'_>) -> Option<()> {
        let BindingPattern::BindingIdentifier(identifier) = pattern else { return None };
        (!GLOBALS.contains(&identifier.name.as_str()))
            .then(|| self.names.push(identifier.name.to_string()))
    }

    fn expression(&mut self, expression: &Expression<'_>) -> Option<()> {
        match expression {
            Expression::StringLiteral(_) | Expression::NumericLiteral(_) => Some(()),
            Expression::Identifier(name) => {
                self.names.iter().any(|known| known == name.name.as_str()).then_some(())
            }
            Expression::ParenthesizedExpression(inner) => self.expression(&inner.expression),
            Expression::AwaitExpression(inner) => self.expression(&inner.argument),
            Expression::TemplateLiteral(template) => {
                template.expressions.iter().try_for_each(|part| self.expression(part))
            }
            Expression::BinaryExpression(sum) => {
                self.expression(&sum.left).and_then(|()| self.expression(&sum.right))
            }
            Expression::ArrayExpression(list) => {
                list.elements.iter().try_for_each(|item| self.expression(item.as_expression()?))
            }
            Expression::StaticMemberExpression(member)
                if RESULT_FIELDS.contains(&member.property.name.as_str()) =>
            {
                self.expression(&member.object)
            }
            Expression::CallExpression(call) => self.call(call),
            _ => None,
        }
    }

    fn call(&mut self, call: &CallExpression<'_>) -> Option<()> {
        let [argument] = &call.arguments[..] else { return None };
        let is = |object: &str, method: &str| call.callee.is_specific_member_access(object, method);
        if is("tools", "exec_command") {
            self.commands.push(literal_object(argument.as_expression()?)?);
            return Some(());
        }
        let is_known =
            call.callee.is_specific_id("text") || is("Promise", "all") || is("JSON", "stringify");
        is_known.then(|| self.expression(argument.as_expression()?))?
    }
}

fn literal_object(expression: &Expression<'_>) -> Option<Value> {
    let Expression::ObjectExpression(object) = expression else { return None };
    let members = object.properties.iter().map(|property| {
        let ObjectPropertyKind::ObjectProperty(property) = property else { return None };
        let value = match &property.value {
            Expression::StringLiteral(string) => Value::from(string.value.as_str()),
            Expression::TemplateLiteral(template) => Value::from(template.single_quasi()?.as_str()),
            Expression::NumericLiteral(number) => Value::from(number.value),
            Expression::BooleanLiteral(flag) => Value::from(flag.value),
            _ => return None,
        };
        Some((property.key.static_name()?.into_owned(), value))
    });
    members.collect::<Option<Map<String, Value>>>().map(Value::Object)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUN: &str = "await tools.exec_command({cmd: 'ls'})";

    #[test]
    fn printing_commands_is_proven_in_its_everyday_forms() {
        for (script, count) in [
            (format!("text(({RUN}).output)"), 1),
            (
                format!(
                    "// note\nconst r = {RUN}; text(`${{r.exit_code}}: ` + r.output); text(JSON.stringify(r))"
                ),
                1,
            ),
            (
                format!(
                    "const [a, b] = await Promise.all([{RUN}, {RUN}]); for (const r of [a, b]) {{ text(r.output) }}"
                ),
                2,
            ),
        ] {
            assert_eq!(
                commands_in_script(&script),
                Some(vec![serde_json::json!({"cmd": "ls"}); count]),
                "{script}"
            );
        }
    }

    #[test]
    fn anything_more_unproves_it() {
        for more in [
            "await tools.apply_patch('x')",
            "await tools.exec_command({cmd: r.output})",
            "await tools.exec_command({cmd: `ls ${r.output}`})",
            "await tools.exec_command({...r})",
            "const text = tools.apply_patch",
            "text(r.constructor)",
            "r.output = 1",
            "text`x`",
            "import('x')",
            "while (1);",
            "text(",
            &"(".repeat(8000),
            &"!".repeat(8000),
        ] {
            assert_eq!(commands_in_script(&format!("const r = {RUN}; {more}")), None, "{more}");
        }
    }
}
