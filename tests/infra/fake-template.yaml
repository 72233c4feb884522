# A deployment of fake_function.py, with one of everything that the stack runs.
Parameters:
  AdminKeySha256: { Type: String }
  Greeting: { Type: String, Default: hello }
  Extra: { Type: CommaDelimitedList, Default: "" }
  Lanes: { Type: Number, Default: 1 }
  RecordAge: { Type: Number, Default: 3600 }

Conditions:
  HasExtra: !Not [!Equals [!Join ["", !Ref Extra], ""]]

Globals:
  Function:
    Timeout: 60
    Environment:
      Variables:
        KEY_HASH: !Ref AdminKeySha256
        GREETING: !Sub ${Greeting} from ${AWS::StackName} at ${Api.ApiEndpoint}
        EXTRA: !If [HasExtra, !Select [1, !Ref Extra], !Ref AWS::NoValue]

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: g, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }]
      GlobalSecondaryIndexes:
        - IndexName: group
          KeySchema: [{ AttributeName: g, KeyType: HASH }]
          Projection: { ProjectionType: KEYS_ONLY }
      StreamSpecification: { StreamViewType: NEW_IMAGE }

  Work:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 2
      RedrivePolicy: { deadLetterTargetArn: !GetAtt Dead.Arn, maxReceiveCount: 2 }
  Dead: { Type: AWS::SQS::Queue }
  Notices: { Type: AWS::SQS::Queue }

  Role:
    Type: AWS::IAM::Role
    Properties:
      Policies:
        - PolicyDocument:
            Statement:
              - Effect: Allow
                Action: [dynamodb:Get*, dynamodb:Batch*, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator, dynamodb:ListStreams]
                Resource: !GetAtt Table.StreamArn
              - { Effect: Allow, Action: "sqs:*", Resource: "*" }
              - { Effect: Deny, Action: "sqs:SendMessage", Resource: !GetAtt Dead.Arn }
              - Effect: Allow
                Action: [states:SendTaskSuccess, lambda:SendDurableExecutionCallbackSuccess]
                Resource: arn:aws:*:callback

  Web:
    Type: AWS::Serverless::Function
    Metadata: { BuildProperties: { Binary: web } }
    Properties: { Role: !GetAtt Role.Arn }

  Broken:
    Type: AWS::Serverless::Function
    Metadata: { BuildProperties: { Binary: broken } }
    Properties: { Role: !GetAtt Role.Arn }

  Worker:
    Type: AWS::Serverless::Function
    Metadata: { BuildProperties: { Binary: worker } }
    Properties:
      Role: !GetAtt Role.Arn
      Timeout: 2
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Work.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
        Rule:
          Type: EventBridgeRule
          Properties: { Pattern: { source: [shop] } }

  Follower:
    Type: AWS::Serverless::Function
    Metadata: { BuildProperties: { Binary: follower } }
    Properties:
      Role: !GetAtt Role.Arn
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 4
            ParallelizationFactor: !Ref Lanes
            MaximumRecordAgeInSeconds: !Ref RecordAge
            FunctionResponseTypes: [ReportBatchItemFailures]
            FilterCriteria: { Filters: [{ Pattern: '{"dynamodb":{"NewImage":{"w":{"S":["1"]}}}}' }] }
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 2
            DestinationConfig: { OnFailure: { Destination: !GetAtt Notices.Arn } }
        Daily:
          Type: Schedule
          Properties: { Schedule: rate(1 day), Input: '{"tick":true}' }

  Api: { Type: AWS::ApiGatewayV2::Api }
  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      StageName: $default
      RouteSettings:
        GET /scarce: { ThrottlingRateLimit: 0.001, ThrottlingBurstLimit: 2 }
  Permission:
    Type: AWS::Lambda::Permission
    Properties: { FunctionName: !Ref Web, Principal: apigateway.amazonaws.com }
  Integration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { IntegrationUri: !GetAtt Web.Arn, PayloadFormatVersion: "2.0" }
  Default:
    Type: AWS::ApiGatewayV2::Route
    Properties: { RouteKey: $default, Target: !Sub "integrations/${Integration}" }
  Greedy:
    Type: AWS::ApiGatewayV2::Route
    Properties: { RouteKey: "ANY /things/{rest+}", Target: !Sub "integrations/${Integration}" }
  Thing:
    Type: AWS::ApiGatewayV2::Route
    Properties: { RouteKey: "GET /things/{id}", Target: !Sub "integrations/${Integration}" }
  Scarce:
    Type: AWS::ApiGatewayV2::Route
    Properties: { RouteKey: GET /scarce, Target: !Sub "integrations/${Integration}" }

Outputs:
  Url: { Value: !GetAtt Api.ApiEndpoint }
  OnlyWithExtra: { Condition: HasExtra, Value: present }
