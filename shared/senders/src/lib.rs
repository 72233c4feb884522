//! Sends Waitpoint's deliveries to webhooks, mailboxes and AWS services.
