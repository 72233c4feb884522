//! Waitpoint's ports on DynamoDB and SQS, and its Lambda triggers.
