//! Lambda: asynchronous invocations, and the callbacks of durable functions.

use aws_sdk_lambda::Client;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{ErrorObject, InvocationType};
use waitpoint_engine::ports::{Failure, SendError};

use super::failure::Call;
use super::{Services, region_of};

const SUCCEED: Call = Call {
    name: "SendDurableExecutionCallbackSuccess",
    permanent: &[
        "CallbackTimeoutException",
        "ResourceNotFoundException",
        "InvalidParameterValueException",
        "ValidationException",
    ],
    holds_secret: true,
};
const FAIL: Call = Call { name: "SendDurableExecutionCallbackFailure", ..SUCCEED };
const INVOKE: Call = Call {
    name: "Invoke",
    permanent: &[
        "InvalidParameterValueException",
        "InvalidRequestContentException",
        "RecursiveInvocationException",
        "RequestTooLargeException",
        "SerializedRequestEntityTooLargeException",
        "UnsupportedMediaTypeException",
        "ValidationException",
    ],
    holds_secret: false,
};

impl Services {
    pub async fn finish_callback(
        &self,
        id: String,
        result: Result<String, Failure>,
    ) -> Result<(), SendError> {
        let client = self.client(&self.lambda, None, Client::new).await?;
        match result {
            Ok(output) => {
                let call = client.send_durable_execution_callback_success().callback_id(id);
                let sent = call.result(Blob::new(output)).send().await;
                sent.map(drop).map_err(|error| SUCCEED.failed(error))
            }
            Err(Failure { error, cause }) => {
                let error = ErrorObject::builder()
                    .error_type(&error)
                    .error_message(error)
                    .error_data(cause);
                let call = client.send_durable_execution_callback_failure().callback_id(id);
                call.error(error.build()).send().await.map(drop).map_err(|error| FAIL.failed(error))
            }
        }
    }

    pub async fn invoke(&self, arn: &str, payload: String) -> Result<(), SendError> {
        let client = self.client(&self.lambda, region_of(arn), Client::new).await?;
        let qualified = arn.rsplit_once(':').filter(|_| arn.split(':').count() == 8);
        let call = client
            .invoke()
            .function_name(qualified.map_or(arn, |(function, _)| function))
            .set_qualifier(qualified.map(|(_, qualifier)| qualifier.to_owned()))
            .invocation_type(InvocationType::Event)
            .payload(Blob::new(payload));
        call.send().await.map(drop).map_err(|error| INVOKE.failed(error))
    }
}
