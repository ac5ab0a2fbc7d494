//! The record types and tables that are known to hold no call's usage, or only a repeat of it.
//! Whatever is not here, and is not read either, goes into the report as unknown.

/// Claude Code's, in its session files and in `stream-json`.
pub(super) const CLAUDE_RECORDS: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "ai-title", "api-request", "api-request-blob",
    "api-request-route", "api-request-shape", "atis-latch", "attachment", "attribution-snapshot",
    "auth_status", "bridge-session", "content-replacement", "control_request", "control_response",
    "cost-state", "custom-title", "file-history-delta", "file-history-snapshot", "fork-context-ref",
    "last-prompt", "memory-mode", "mode", "permission-mode", "pr-link", "progress",
    "prompt_suggestion", "queue-operation", "rate_limit_event", "result", "session-owner",
    "stream_event", "summary", "system", "tag", "tool_progress", "tool_use_summary", "tools-used",
    "worktree-state",
];

pub(super) const CODEX_RECORDS: &[&str] = &[
    "compacted", "dynamic_tools_updated", "inter_agent_communication",
    "inter_agent_communication_metadata", "realtime_item", "security_risk_score", "world_state",
];

/// The payloads of Codex's `response_item`.
pub(super) const CODEX_ITEMS: &[&str] = &[
    "additional_tools", "compaction", "compaction_trigger", "configuration_update",
    "context_compaction", "ghost_snapshot", "image_generation_call", "local_shell_call", "message",
    "reasoning", "tool_search_call", "tool_search_output", "web_search_call",
];

/// The payloads of Codex's `event_msg`.
pub(super) const CODEX_EVENTS: &[&str] = &[
    "agent_message", "agent_reasoning", "agent_reasoning_raw_content",
    "collab_agent_interaction_end", "collab_agent_spawn_end", "collab_close_end",
    "collab_resume_end", "collab_waiting_end", "context_compacted", "dynamic_tool_call_request",
    "dynamic_tool_call_response", "entered_review_mode", "error", "exec_command_end",
    "exited_review_mode", "guardian_assessment", "image_generation_end", "item_completed",
    "item_started", "mcp_tool_call_end", "patch_apply_end", "sub_agent_activity", "task_complete",
    "thread_goal_updated", "thread_name_updated", "thread_rolled_back", "thread_settings_applied",
    "turn_aborted", "undo_completed", "user_message", "view_image_tool_call", "warning",
    "web_search_end",
];

/// The parts of an opencode message.
pub(super) const OPENCODE_PARTS: &[&str] = &[
    "agent", "compaction", "file", "patch", "reasoning", "retry", "snapshot", "step-start",
    "subtask",
];

/// The messages of opencode 2.
pub(super) const OPENCODE_MESSAGES: &[&str] = &[
    "agent-switched", "idle", "location-switched", "model-switched", "shell", "skill", "synthetic",
    "system",
];

pub(super) const OPENCODE_TABLES: &[&str] = &[
    "__drizzle_migrations", "account", "account_state", "blob", "blob_ref", "control_account",
    "credential", "data_migration", "event", "event_sequence", "instruction_blob",
    "instruction_entry", "instruction_state", "job", "kv", "migration", "permission", "project",
    "project_directory", "schedule", "session", "session_context_epoch", "session_entry",
    "session_inbox", "session_input", "session_pending", "session_share", "session_v2", "todo",
    "workspace", "worktree",
];
