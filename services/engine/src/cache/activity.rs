//! What pods tell each other about a conversation whose cache is kept warm.

/// When each thing last began, in milliseconds since 1970. It is 0 if that is not known to have happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// A call that took the conversation further, so that earlier requests need no more pings.
    pub moved_ms: i64,
    /// Any call of the agent's, also a side call. It renews the cache without a ping.
    pub visited_ms: i64,
    /// A ping that worked.
    pub pinged_ms: i64,
}

impl Activity {
    pub fn merged(self, other: Self) -> Self {
        Self {
            moved_ms: self.moved_ms.max(other.moved_ms),
            visited_ms: self.visited_ms.max(other.visited_ms),
            pinged_ms: self.pinged_ms.max(other.pinged_ms),
        }
    }
}
