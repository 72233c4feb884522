//! Secrets Manager.

use aws_sdk_secretsmanager::Client;
use waitpoint_engine::ports::SendError::{self, Retry};

use super::failure::Call;
use super::{Services, region_of};

const READ: Call = Call { name: "GetSecretValue", permanent: &[], holds_secret: false };

impl Services {
    pub async fn secret(&self, arn: &str) -> Result<String, SendError> {
        let client = self.client(&self.secrets, region_of(arn), Client::new).await?;
        let answer = client.get_secret_value().secret_id(arn).send().await;
        let text = answer.map_err(|error| READ.failed(error))?.secret_string;
        text.ok_or_else(|| Retry(format!("the secret {arn} must hold text")))
    }
}
