//! The console without a browser.

use serde_json::json;

use super::{App, client};

pub(crate) const PASSWORD: &str = "a long enough password";

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) url: String,
    pub(crate) cookie: String,
}

pub(crate) struct Page {
    pub(crate) status: u16,
    pub(crate) headers: reqwest::header::HeaderMap,
    pub(crate) text: String,
}

impl Session {
    pub(crate) fn signed_out(url: &str) -> Self {
        Self { url: url.to_owned(), cookie: String::new() }
    }

    pub(crate) async fn send(&mut self, request: reqwest::RequestBuilder) -> Page {
        let response = request.header("cookie", &self.cookie).send().await.unwrap();
        if let Some(cookie) = response.headers().get("set-cookie") {
            self.cookie = cookie.to_str().unwrap().split(';').next().unwrap().to_owned();
        }
        Page {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    /// A path, or a whole link.
    fn address(&self, path: &str) -> String {
        if path.starts_with('/') { format!("{}{path}", self.url) } else { path.to_owned() }
    }

    pub(crate) async fn get(&mut self, path: &str) -> Page {
        self.send(client().get(self.address(path))).await
    }

    pub(crate) async fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Page {
        self.send(client().post(self.address(path)).form(fields)).await
    }

    pub(crate) async fn is_signed_in(&mut self) -> bool {
        self.get("/me").await.status == 200
    }

    /// The secret that a form shows once.
    pub(crate) async fn create(&mut self, operation: &str, fields: &[(&str, &str)]) -> String {
        let page = self.post(&format!("/do/{operation}"), fields).await;
        assert_eq!(page.status, 200, "{}", page.text);
        page.text.split(['<', '>']).skip_while(|part| *part != "code").nth(1).unwrap().to_owned()
    }
}

pub(crate) struct Person {
    pub(crate) id: String,
    pub(crate) email: String,
    pub(crate) session: Session,
    pub(crate) token: String,
}

impl App {
    pub(crate) async fn owner_session(&self) -> Session {
        let mut session = Session::signed_out(&self.url);
        assert_eq!(session.get(&self.login_url).await.status, 303);
        session
    }

    /// For a test that has used up the first sign-in link.
    pub(crate) async fn second_owner_session(&self) -> Session {
        let link = self.deployment().clone().sign_in_link(&self.organisation).await;
        let mut session = Session::signed_out(&self.url);
        assert_eq!(session.get(&link).await.status, 303);
        session
    }

    /// A member who has accepted an invitation, and made a token.
    pub(crate) async fn member(&self, role: &str) -> Person {
        let email = format!("{}@example.com", uuid::Uuid::new_v4());
        let invitation = self.op("invite_member", json!({"email": email, "role": role})).await;
        let mut session = Session::signed_out(&self.url);
        assert_eq!(
            session
                .post(invitation["link"].as_str().unwrap(), &[("password", PASSWORD)])
                .await
                .status,
            303
        );
        let token = session.create("create_token", &[("name", "own")]).await;
        Person { id: invitation["id"].as_str().unwrap().to_owned(), email, session, token }
    }
}
