- body:
    action: opened
    issue: {number: 412, title: Export drops the last row, user: {login: mirela}, labels: [{name: bug}]}
    repository: {full_name: example/storefront}
- body:
    action: closed
    issue: {number: 398, title: Typo on the pricing page, user: {login: tomasz}, labels: []}
    repository: {full_name: example/storefront}
- body:
    action: opened
    issue: {number: 413, title: How do I change my invoice address?, user: {login: kwame}, labels: []}
    repository: {full_name: example/storefront}
- body:
    action: opened
    issue: {number: 414, title: Session outlives a password change, user: {login: yuki}, labels: [{name: security}]}
    repository: {full_name: example/storefront}
