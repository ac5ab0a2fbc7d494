//! The instruction in force, and how it came to be.

use proxium_engine::plan::Instruction;
use proxium_store::Rescoring;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read the instruction that asks the project's models for plans, and the last year of weekly rescorings,
/// newest first: each variant's score, and why it won or lost.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadInstruction {}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct History {
    pub(crate) instruction: Instruction,
    pub(crate) text: String,
    pub(crate) rescorings: Vec<Rescoring>,
}

impl Operation for ReadInstruction {
    const NAME: &'static str = "read_instruction";
    const ACCESS: Access = Access::READ;
    type Output = History;

    async fn run(self, cx: &mut Context<'_>) -> Result<History> {
        let instruction = cx.project.instruction.clone();
        Ok(History {
            text: instruction.text(),
            instruction,
            rescorings: cx.tenant.rescorings(&cx.project, 53).await?,
        })
    }

    fn summary(history: &History) -> String {
        format!(
            "Version {} is in force. Rescorings: {}.",
            history.instruction.version,
            history.rescorings.len()
        )
    }
}

/// Undo what the rescorings have promoted: new conversations are offered every guard and four entries again.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ResetInstruction {}

impl Operation for ResetInstruction {
    const NAME: &'static str = "reset_instruction";
    const ACCESS: Access = Access::REPLACE;
    type Output = History;

    async fn run(self, cx: &mut Context<'_>) -> Result<History> {
        let before = cx.project.instruction.clone();
        if before != (Instruction { version: before.version, ..Instruction::default() }) {
            // With its first number again, the steps that led to a promotion would lead to it once more.
            let after = Instruction { version: before.version + 1, ..Instruction::default() };
            cx.tenant.set_instruction(&cx.project, &after).await?;
            cx.project.instruction = after;
        }
        cx.changed("instruction", before, cx.project.instruction.clone());
        ReadInstruction {}.run(cx).await
    }

    fn summary(history: &History) -> String {
        format!("Version {} is in force, with every guard.", history.instruction.version)
    }
}
