schema: ../../schema.graphql
documents: src/*.graphql
generates:
  src/generated.ts:
    plugins: [typescript-operations, typed-document-node]
    config:
      useTypeImports: true
      strictScalars: true
      scalars:
        DateTime: string
        Int64: number
        IntOrString: number | string
        JSON: unknown
        StringMap: Record<string, string>
